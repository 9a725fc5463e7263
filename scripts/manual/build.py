"""Build the manual into site/: run the examples, write the reference, and hand both to Sphinx."""

import argparse
import multiprocessing
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib
from sphinx.cmd.build import build_main

from examples import run_page
from pages import Picture, examples_of, name_on_site, write_gallery, write_page
from reference import write_reference

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK = ROOT / "build" / "manual"
SITE = ROOT / "site"
# Each process holds its own compiler and kernels, which take much memory.
_MOST_PROCESSES = 4

# The sidebar. Sphinx warns of a page that is not here.
CONTENTS = {
    "Start": "tutorial choosing gallery",
    "Jobs": "trends regression correlation eof extremes selection forecast verification",
    "Data and output": "reading alignment figures large-data",
    "Reference": "reference functions classes commands saved-results",
    "Background": "methods calibration speed architecture changelog",
}


def main() -> int:
    """Build the site, and give Sphinx's exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--reuse",
        action="store_true",
        help="run only the pages whose examples have changed since the last build",
    )
    if not parser.parse_args().reuse:
        shutil.rmtree(WORK, ignore_errors=True)
    source = WORK / "source"
    for folder in (source, WORK / "doctrees", SITE):
        shutil.rmtree(folder, ignore_errors=True)
    for name in ("reports", "thumbnails"):
        (source / "extra" / name).mkdir(parents=True)

    pictures = _write_pages(source)
    write_gallery(pictures, source)
    write_reference(pictures, source)
    _add_contents(source / "index.md")
    settings = ["--conf-dir", str(HERE), "--define", f"html_extra_path={source / 'extra'}"]
    settings += ["--doctree-dir", str(WORK / "doctrees"), "--fail-on-warning", "--quiet"]
    status = build_main([*settings, str(source), str(SITE)])
    if status == 0:
        print(f"Open {SITE / 'index.html'} in a browser.")
    return status


def _write_pages(source: Path) -> list[Picture]:
    """Write every page with the output of its examples. Give the pictures in the site's order."""
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
    run = joblib.Memory(WORK / "outputs", verbose=0).cache(run_page)
    print("Running the examples. The first run also compiles the kernels, which takes minutes.")
    n_processes = min(joblib.cpu_count(), _MOST_PROCESSES)
    with ProcessPoolExecutor(n_processes, multiprocessing.get_context("spawn")) as pool:
        outputs = list(pool.map(run, [page.name for page in pages], map(examples_of, pages)))
    pictures = {}
    for page, outputs_of_page in zip(pages, outputs, strict=True):
        pictures[name_on_site(page)] = write_page(page, outputs_of_page, source)
    in_order = " ".join(CONTENTS.values()).split()
    return [picture for name in in_order for picture in pictures.get(name, [])]


def _add_contents(index: Path) -> None:
    with index.open("a", encoding="utf-8") as file:
        for caption, names in CONTENTS.items():
            entries = "\n".join(names.split())
            file.write(f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n")


if __name__ == "__main__":
    sys.exit(main())
