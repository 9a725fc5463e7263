"""The manual's pages are whole as Markdown. `make docs` runs their examples."""

import inspect
import re
from pathlib import Path

import pytest

import climreg as cr

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
FUNCTIONS = [name for name in cr.__all__ if inspect.isfunction(getattr(cr, name))]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"]\(([^)#:]*)(?:#([^)]*))?\)", prose(page)):
        linked = page.parent / target if target else page

        assert linked.is_file(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\((docs/[\w-]+\.md)\)", prose(ROOT / "README.md")))

    assert listed == {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}


def test_the_source_cites_pages_that_exist():
    source = "".join(file.read_text("utf-8") for file in ROOT.glob("src/**/*.py"))
    cited = set(re.findall(r"docs/[\w-]+\.md", source))

    assert [page for page in cited if not (ROOT / page).is_file()] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_in_the_reference_with_all_its_options(name):
    function = getattr(cr, name)
    entries = re.findall(r"^[\w*, ]+$", inspect.getdoc(function), re.MULTILINE)
    described = re.findall(r"\w+", " ".join(entries))
    parameters = inspect.signature(function).parameters.values()
    options = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]

    assert f"`cr.{name}`" in prose(ROOT / "docs/reference.md")
    assert [option for option in options if option not in described] == []
