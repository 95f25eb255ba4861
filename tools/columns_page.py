"""Write the manual's tables of columns from the studies' schemas."""

from decisionbook.paths import ROOT
from decisionbook.reading import Schema
from decisionbook.studies import studies

PAGE = ROOT / "book/manual/columns.md"


def section(schema: Schema) -> str:
    """The manual's section on one kind of file."""
    unique = ", ".join(f"`{name}`" for name in [schema.person, *(schema.key or ())])
    summary = f"A row per {schema.row}" + ("." if schema.key is None else f", unique in {unique}.")
    if schema.other_names:
        summary += f" Also named {' or '.join(f'`{name}`' for name in schema.other_names)}."
    lines = [f"## `{schema.name}`", "", summary, ""]
    lines += ["| Column | Holds | Values | Required |", "|---|---|---|---|"]
    for column in schema.columns:
        required = "no" if column.optional else "yes"
        lines.append(f"| `{column.name}` | {column.holds} | {column.allowed} | {required} |")
    return "\n".join(lines)


def page() -> str:
    """The page's own introduction, then a section for each kind of file."""
    text = PAGE.read_text("utf-8")
    sections = [section(schema) for study in studies().values() for schema in study.files]
    return text[: text.index("## ")] + "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
