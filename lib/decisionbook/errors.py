"""The errors that the library raises on purpose, and a way to list things in a message."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, formula or option cannot be used. The message names the cause."""


class BuildError(RuntimeError):
    """A chapter or a page failed or gave a warning."""


def listing(items: Iterable[object], most: int = 6) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
