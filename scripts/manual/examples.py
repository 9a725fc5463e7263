"""Run the examples of one page, and keep what they print, draw and report.

The examples of a page share their variables and their folder, which starts with the demo's data.
"""

import contextlib
import io
import logging
import os
import re
import shlex
import shutil
import tempfile
import warnings
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import matplotlib
from click.testing import CliRunner
from matplotlib import pyplot

from climreg.cli.main import main

# Twice the width of the page's column, for dense screens.
_DOTS_PER_INCH = 170
_COMMAND = re.compile(r"^climreg (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Output:
    """What one example gave.

    Attributes
    ----------
    text
        What it printed.
    pictures
        The PNG files that it wrote, and the figures that it left open.
    reports
        The HTML files that it wrote, by name.
    """

    text: str
    pictures: list[bytes]
    reports: dict[str, bytes]


def run_page(page: str, examples: list[tuple[str, str]]) -> list[Output]:
    """Run each (language, code) in turn. An error or a warning stops the build."""
    matplotlib.use("agg")
    # Progress bars and the notice of compiling depend on the machine, so they are not shown.
    os.environ["TQDM_DISABLE"] = "1"
    logging.getLogger("climreg").setLevel(logging.ERROR)
    variables: dict[str, Any] = {}
    outputs = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(str(resources.files("climreg") / "examples"), folder, dirs_exist_ok=True)
        for language, code in examples:
            try:
                outputs.append(_run(language, code, variables))
            except Exception as error:
                raise RuntimeError(f"This example of {page} failed:\n\n{code}\n{error}") from error
    return outputs


def _run(language: str, code: str, variables: dict[str, Any]) -> Output:
    before = _times_written()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "numpy.ndarray size changed")
        text = _run_python(code, variables) if language == "python" else _run_commands(code)
        pictures = _take_open_figures()
    written = [path for path, time in _times_written().items() if time != before.get(path)]
    pictures += [path.read_bytes() for path in written if path.suffix == ".png"]
    reports = {path.name: path.read_bytes() for path in written if path.suffix == ".html"}
    return Output(text.rstrip(), pictures, reports)


def _run_python(code: str, variables: dict[str, Any]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, variables)
    return printed.getvalue()


def _run_commands(code: str) -> str:
    """Run the lines that start with `climreg`, and leave those of other programs."""
    printed = []
    for line in _COMMAND.findall(code.replace("\\\n", "")):
        words = shlex.split(line, comments=True)
        done = CliRunner().invoke(main, words, prog_name="climreg", catch_exceptions=False)
        if done.exit_code != 0:
            raise RuntimeError(done.output)
        printed.append(done.output)
    return "\n".join(printed)


def _take_open_figures() -> list[bytes]:
    pictures = []
    for number in pyplot.get_fignums():
        picture = io.BytesIO()
        pyplot.figure(number).savefig(picture, format="png", dpi=_DOTS_PER_INCH)
        pictures.append(picture.getvalue())
    pyplot.close("all")
    return pictures


def _times_written() -> dict[Path, int]:
    """Give the time at which each file of the working folder was written, oldest first."""
    times = {path: path.stat().st_mtime_ns for path in Path().iterdir()}
    return dict(sorted(times.items(), key=lambda item: item[1]))
