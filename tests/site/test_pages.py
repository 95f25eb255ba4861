"""Visit the built site in Chromium. ``make test-site`` builds it first."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pandas as pd
import pytest
from sphinx_external_toc.parsing import parse_toc_yaml
from supplement_map import declarations

from decisionbook.evidence import headline, ledger
from decisionbook.paths import ROOT
from decisionbook.plots.style import DPI, SMALLEST_TEXT

pytestmark = pytest.mark.site
SITE = ROOT / "_build" / "html"
PAGES = list(parse_toc_yaml(ROOT / "_toc.yml"))
PHONE = 390
SETTLE = "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"
# What lies outside its box, and so must scroll, and say that it does.
UNMARKED_OVERFLOW = """() => [...document.querySelectorAll("article *")].filter((box) => {
  const inline = box.matches("span.math") && box.querySelector("mjx-math");
  const needed = inline ? inline.getBoundingClientRect().width : box.scrollWidth;
  const isCut = box.clientWidth > 1 && needed > box.clientWidth + 2;
  if (!isCut || getComputedStyle(box).overflowX === "visible") return false;
  if (box.closest("mjx-math, mjx-assistive-mml, input, select, textarea")) return false;
  const hint = (box.closest("div.math, .highlight") ?? box).previousElementSibling;
  return getComputedStyle(box).overflowX === "hidden" || !hint?.matches(".db-hint:not([hidden])");
}).map((box) => box.outerHTML.slice(0, 200))"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def visit(browser, address):
    """Open a page at a phone's width. A failed or outside request, or a script error, fails."""
    page = browser.new_page(viewport={"width": PHONE, "height": 800})
    faults = []

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(address), refuse)
    page.on("response", lambda reply: reply.ok or faults.append(f"{reply.status}: {reply.url}"))
    page.on("pageerror", lambda error: faults.append(error.message))

    def visit(name, query=""):
        page.goto(f"{address}{name}.html{query}")
        page.evaluate("window.MathJax?.startup?.promise")
        return page

    yield visit
    page.close()
    assert faults == []


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole(visit, address, name):
    page = visit(name)

    def each(selector, expression):
        return page.eval_on_selector_all(selector, f"all => all.map(e => {expression})")

    for link in set(each("a[href]", "e.href")):
        if link.startswith(address):
            parts = urlsplit(link)
            target = SITE / unquote(parts.path).lstrip("/")
            assert target.is_file(), link
            assert not parts.fragment or f'id="{unquote(parts.fragment)}"' in target.read_text(
                "utf-8"
            ), link
    assert each(".math:not(:has(mjx-container)), mjx-merror", "e.textContent") == []
    assert each("article .output.stderr", "e.textContent") == []
    assert [alt for alt in each("article img", "e.alt") if len(alt.split()) < 4] == []
    assert each("article .db-figure", "e.textContent") == each("article img", "e.alt")
    assert not re.findall(r"\$\$|```", " ".join(each("article p", "e.textContent")))
    if name.startswith("chapters/"):
        assert each(".db-covers a", "e.href") == [f"{address}book/evidence.html"]

    page.eval_on_selector_all("article details", "all => all.forEach(e => e.open = true)")
    page.evaluate(SETTLE)
    assert page.evaluate(UNMARKED_OVERFLOW) == []
    assert min(each("div.math mjx-math", "e.getBoundingClientRect().left"), default=0) >= 0
    verdicts = each(".db-ledger td:last-child", "e.getBoundingClientRect().right")
    assert max(verdicts, default=0) <= PHONE
    scales = each(".db-picture img", "e.width / e.naturalWidth")
    assert min(scales, default=1) * SMALLEST_TEXT * DPI / 72 >= 8.2
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    page.set_viewport_size({"width": 1400, "height": 800})
    assert max(each(".db-scroll", "e.scrollWidth - e.clientWidth"), default=0) <= 1
    page.evaluate(SETTLE)
    assert each(".db-hint:not([hidden]) + span.math", "e.textContent") == []


@pytest.fixture(scope="module")
def numbers():
    return ledger.read_csv(SITE / "ledger.csv")


def shown(page):
    count = page.locator(".db-item tbody tr:not([hidden])").count()
    assert page.locator("#ledger-filter output").inner_text().split()[0] == str(count)
    return count


@pytest.mark.parametrize(
    "chosen",
    [
        {},
        {"verdict": "differs"},
        {"basis": "calibrated", "verdict": "differs"},
        {"study": "approach-avoid", "basis": "recomputed"},
        {"item": "Table S12", "basis": "predicted"},
        {"role": "held out"},
        {"role": "seen while building", "verdict": "differs"},
    ],
)
def test_the_filter_counts_as_the_file_does(visit, numbers, chosen):
    page = visit("book/ledger")
    for name, value in chosen.items():
        page.select_option(f"#ledger-filter [name={name}]", value)
        numbers = numbers[numbers[name] == value]
    assert shown(page) == len(numbers)


def test_words_match_whole_names(visit, numbers):
    page = visit("book/ledger")
    for words, item in {"Model 5": "Model 5", "table s1": "Table S1", "S14": "Table S14"}.items():
        page.get_by_label("Words").fill(words)
        assert shown(page) == (numbers["item"] == item).sum()
    page.get_by_label("Words").fill("Table S12 0.467")
    assert page.locator(".db-item tbody tr:visible").count() == 1


def test_the_filter_lives_in_the_address(visit, numbers):
    page = visit("book/ledger", "?item=Table+S8")
    chosen = numbers[numbers["item"] == "Table S8"]
    assert shown(page) == len(chosen)
    page.select_option("#ledger-filter [name=basis]", "recomputed")
    assert "item=Table+S8&basis=recomputed" in page.url
    visit("book/evidence").go_back()
    assert page.input_value("#ledger-filter [name=basis]") == "recomputed"
    assert shown(page) == (chosen.basis == "recomputed").sum()


def test_the_ledger_downloads_with_its_numbers(visit):
    assert (
        visit("book/ledger").get_attribute(".btn-download-source-button", "href") == "../ledger.csv"
    )


def search(visit, words):
    page = visit("search", f"?q={words}")
    page.get_by_text("Search finished").wait_for()
    return page


@pytest.mark.parametrize(
    "words", ["Table S12", "S14", "Table S1", "Model 5", "Figure S7", "sequenceness"]
)
def test_a_search_finds_the_chapter_first(visit, address, words):
    wanted = [
        f"{address}{name}.html"
        for name, each in declarations(ROOT).items()
        for entry in [*each.methods, *(item for items in each.covers.values() for item in items)]
        if f" {entry}".lower().endswith(f" {words}".lower())
    ]
    first = search(visit, words).eval_on_selector("ul.search a", "e => e.origin + e.pathname")
    assert first in wanted


def test_snippets_show_no_code(visit):
    page = search(visit, "ledger")
    page.wait_for_load_state("networkidle")
    snippets = page.locator("ul.search li:has(a[href*='chapters/']) .context").all_inner_texts()
    assert snippets
    assert [text for text in snippets if "import " in text or "Show the code" in text] == []


def test_the_sidebar_opens_only_the_present_part(visit):
    page = visit("book/evidence")
    page.set_viewport_size({"width": 1400, "height": 800})
    assert page.locator(".bd-docs-nav a.reference:visible").all_inner_texts() == [
        "decisionbook",
        "How to read the evidence",
        "From the papers to the book",
    ]
    page.locator(".bd-docs-nav summary", has_text="Methods").click()
    assert page.locator(".bd-docs-nav a[href$='mixed_models.html']").is_visible()


def test_printing_leaves_solutions_closed(visit):
    page = visit("chapters/methods/checking_statistics")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".solution.toggle-hidden").count() == page.locator(".solution").count() > 0


def test_the_readme_the_first_page_and_the_ledger_give_the_same_counts(visit, numbers):
    counts, checked = headline.coefficients(numbers), headline.verdicts(numbers, "recomputed")
    held_out, blind = counts.loc["held out"], headline.verdicts(numbers, "held out")
    standings = pd.read_csv(SITE / "claims.csv").standing.value_counts()
    causes = numbers.cause[numbers.cause != ""]
    assert len(causes) == checked.differs and ledger.UNEXPLAINED not in set(causes)
    everywhere = [
        f"confirms {checked.agrees} of {checked.sum()}",
        f"{headline.software_checks(numbers)} of those checks",
        f"{checked.differs} that differ come down to {causes.nunique()} discrepancies",
        "none changes a result",
        f"{held_out.within} of (the )?{held_out.of}",
        f"{blind.sum()} held-out numbers of every kind",
        f"{blind.differs} differ",
        f"{len(numbers):,} (published )?numbers",
    ]
    of_claims = [
        f"{standings.sum()} claims, {standings.withstands} withstand",
        *(f"{standings[each]} are {each}" for each in ("fragile", "undecided", "untested")),
        f"zero would score {held_out.by_zero}",
    ]
    texts = {p: visit(p).inner_text("article.bd-article") for p in ("book/welcome", "book/ledger")}
    texts["README"] = (ROOT / "README.md").read_text("utf-8").replace("*", "")
    for name, text in texts.items():
        phrases = everywhere + of_claims * (name == "README")
        missing = [p for p in phrases if not re.search(rf"\b{p}\b", " ".join(text.split()))]
        assert missing == [], name


def test_what_prompted_a_change_is_not_held_out_and_uncured_misses_are_listed(visit, numbers):
    held_out = numbers[numbers.role == "held out"]
    assert not held_out["item"].isin(["Table S4", "Table S12", "Table S13"]).any()
    assert held_out.query("term == 'Expected value' and quantity == 'estimate'").empty
    uncured = visit("book/ledger").locator("details", has_text="every assumption").text_content()
    assert "Table S25, Exp. 2, Controls, Mean" in uncured
    assert "Table S4, Error, (Intercept), β" in uncured


def test_every_claim_is_checked_in_a_chapter():
    claims = pd.read_csv(SITE / "claims.csv")
    assert set(claims.standing) == {"withstands", "fragile", "undecided", "untested"}
    assert claims.chapter.isin(PAGES).all()
    assert ((claims.holds_in == 1) == (claims.standing == "withstands")).all()
    assert (claims.holds_in.isna() == claims.standing.isin(["undecided", "untested"])).all()


def test_every_published_number_has_a_basis_and_a_chapter(numbers):
    assert numbers[(numbers.basis == "") | ~numbers.chapter.isin(PAGES)].to_dict("records") == []
