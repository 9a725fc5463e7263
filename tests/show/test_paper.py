"""What goes into a paper: tables as LaTeX and Markdown, and the methods with their references."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from markdown_it import MarkdownIt

import climreg as cr
from samples import yearly

NAMES = ["<b>a</b> & [b](c)", "50% $x_1^2$ | #{~}", "\\input{x} *y* `z`"]


@pytest.fixture
def warming(rng):
    y = yearly(0.02 * np.arange(60) + 0.2 * rng.normal(size=60), name="tas")
    y.attrs["units"] = "K"
    return y


@pytest.fixture
def awkward(warming, rng):
    return cr.regress(
        warming.rename(NAMES[1]), {name: yearly(rng.normal(size=60)) for name in NAMES}
    )


def rendered_rows(markdown):
    """Read the tables as a Markdown parser does, and check that their cells are plain text."""
    rows = []
    in_table = False
    for token in MarkdownIt("commonmark").enable("table").parse(markdown):
        in_table = token.type == "table_open" or (in_table and token.type != "table_close")
        if token.type == "tr_open":
            rows.append([])
        if token.type == "inline":
            assert {child.type for child in token.children} <= {"text"}
            if in_table:
                rows[-1].append("".join(child.content for child in token.children))
    return rows


def test_estimates_have_units_and_are_rounded_to_their_errors(warming):
    reference = sm.OLS(warming.to_numpy(), sm.add_constant(np.arange(60) / 10)).fit()
    lower, upper = reference.conf_int()[1]
    fit = cr.trend(warming, errors="classical")

    *_, row = rendered_rows(fit.to_markdown())

    assert 0.01 <= reference.bse[1] < 0.1
    numbers = [f"{value:.3f}" for value in (reference.params[1], reference.bse[1], lower, upper)]
    interval = " to ".join(numbers[2:])
    assert row == ["trend", "K decade⁻¹", *numbers[:2], interval, "58", "< 0.001"]
    assert f"trend & K decade$^{{-1}}$ & ${numbers[0]}$ & ${numbers[1]}$ &" in fit.to_latex()


def test_a_tiny_estimate_keeps_its_digits(warming):
    plain = rendered_rows(cr.trend(warming).to_markdown())[-1][2]

    tiny = cr.trend(-1e-8 * warming).to_latex()

    assert rf"${-10 * float(plain):.2f} \times 10^{{-9}}$" in tiny


def test_stations_and_seasons_get_a_row_each_and_a_map_is_summed_up(field):
    stations = field[:, 1:, 1].rename(lat="station").assign_coords(station=list("abc"))
    grouped = cr.trend(stations.drop_vars("lon"), group="season")

    rows = {tuple(row[:3]): row for row in rendered_rows(grouped.to_markdown())}

    estimate = rows["trend", "JJA", "b"][5].replace("\N{MINUS SIGN}", "-")
    expected = float(grouped["trend"].sel(season="JJA", station="b"))
    assert float(estimate) == round(expected, len(estimate.partition(".")[2]))
    assert len(rendered_rows(cr.trend(field).to_markdown())) == 3


def test_names_stay_text_in_markdown(awkward):
    assert [row[0] for row in rendered_rows(awkward.to_markdown())[2:]] == NAMES


def test_names_stay_text_in_latex(awkward):
    written = awkward.to_latex()

    assert r"50\% \$x\_1\textasciicircum{}2\$ \textbar{} \#\{\textasciitilde{}\} &" in written
    assert r"\input" not in written


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_latex_typesets_short_and_long_tables(awkward, rng, tmp_path):
    stations = cr.trend(pd.DataFrame(rng.normal(size=(30, 40)), yearly(np.zeros(30)).index))
    tables = [each.to_latex() for each in (awkward, awkward.diagnostics(), stations)]
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([preamble, *tables, r"\end{document}"]))

    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, text=True
    )

    assert "longtable" in tables[-1]
    assert done.returncode == 0, done.stdout[-1000:]


@pytest.mark.parametrize("suffix", ["tex", "md"])
def test_the_command_replaces_its_own_table_but_not_an_edited_one(
    command, warming, suffix, tmp_path
):
    warming.to_csv("tas.csv")
    table = tmp_path / f"table.{suffix}"
    fit = cr.trend(cr.read("tas.csv"))

    for _ in range(2):
        assert command("trend", "tas.csv", "-o", table.name).exit_code == 0
    assert table.read_text().endswith(fit.to_latex() if suffix == "tex" else fit.to_markdown())

    table.write_text(table.read_text() + "My own words.")
    assert "--force" in command("trend", "tas.csv", "-o", table.name).output
    assert table.read_text().endswith("My own words.")


def test_predictions_are_typeset_too(command, warming, tmp_path):
    fit = cr.trend(warming)
    fit.save("fit.nc")

    command("predict", "fit.nc", "--at", "2030", "-o", "future.md")

    titles, row = rendered_rows((tmp_path / "future.md").read_text())
    assert row[titles.index("mean (K)")] == f"{fit.predict(at=[2030])['mean'].item():.4g}"


@pytest.mark.parametrize(
    ("options", "cited", "is_own"),
    [
        ({}, [], True),
        ({"errors": "hac"}, ["Newey"], False),
        ({"method": "sen", "errors": "classical"}, ["Mann", "Sen"], False),
    ],
    ids=str,
)
def test_the_methods_cite_what_was_used_and_own_the_rest(warming, tmp_path, options, cited, is_own):
    page = cr.report(cr.trend(warming, **options), tmp_path / "page.html").read_text("utf-8")

    methods = re.search('<section id="methods">.*?</section>', page, re.DOTALL)[0]
    paragraph, _, references = methods.partition("References")
    assert re.findall(r"<li>(\w+), .*?\(\d{4}\)", references) == cited
    assert all(re.search(rf"\({author}[\w ]* \d{{4}}\)", paragraph) for author in cited)
    assert ("serial correlation is climreg&#39;s own" in paragraph) == is_own
