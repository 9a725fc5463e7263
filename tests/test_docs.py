"""The manual's examples run on the demo's data."""

import re
import shlex
import shutil
from importlib import resources
from pathlib import Path

import pytest

import climreg as cr

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"```(python|sh)\n(.*?)```", re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if EXAMPLE.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, command, tmp_path):
    shutil.copytree(resources.files("climreg") / "examples", tmp_path, dirs_exist_ok=True)
    names = {}

    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^climreg (.*)", code.replace("\\\n", ""), re.MULTILINE):
            done = command(*shlex.split(line, comments=True))
            assert done.exit_code == 0, done.output


def test_the_reference_names_all_that_is_public():
    said = (ROOT / "docs/library.md").read_text("utf-8")

    assert [name for name in cr.__all__ if f"`{name}" not in said] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"]\(([^)#]*)#?([^)]*)\)", EXAMPLE.sub("", page.read_text("utf-8"))
    ):
        lines = (page.parent / target if target else page).read_text("utf-8").splitlines()
        headings = [
            line.strip("# ").lower().replace(",", "").replace(" ", "-")
            for line in lines
            if line[:1] == "#"
        ]
        assert not anchor or anchor in headings, f"{target}#{anchor}"
