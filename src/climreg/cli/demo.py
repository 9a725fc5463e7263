"""The command `demo`. It is imported for `--help`, so it must not import NumPy."""

import contextlib
import shlex
from collections.abc import Iterable
from importlib import resources
from pathlib import Path

import click

from climreg.errors import ClimregError

# What each step shows, and its command line.
_STEPS = [
    ("What a file holds.", "inspect nino12.csv"),
    ("The trend of one series. Compare its two p-values.", "trend nino12.csv"),
    (
        "A field regressed on an index, paired by month.",
        "regress tropical_sst.nc -x nino12=nino12.csv -o enso.nc",
    ),
    (
        "Every cell's trend since 1970, when warming turns steady: saved, drawn, and reported.",
        "trend north_america.nc --period 1970: -o trend.nc --plot trend.png --report trend.html",
    ),
]
_REPORT = "trend.html"
# The files that the steps write.
_OUTPUTS = ("enso.nc", "trend.nc", "trend.png", _REPORT)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), default="climreg-demo")
@click.pass_context
def demo(context: click.Context, folder: Path) -> None:
    """Copy real example data to FOLDER and run commands on it, printing each."""
    _copy_examples(folder)
    click.echo(f"The example data are in {folder}; CREDITS.txt says where they come from.")
    program = context.find_root().command
    with contextlib.chdir(folder):
        for purpose, line in _STEPS:
            click.secho(f"\n# {purpose}\n$ climreg {line}\n", bold=True)
            program.main(shlex.split(line), prog_name="climreg", standalone_mode=False)
    click.echo(f"\nOpen the report of the trend map in a browser: {folder / _REPORT}")


def _copy_examples(folder: Path) -> None:
    """Put the example files in a folder, unless the demo would replace a file of the user's."""
    packaged = resources.files("climreg") / "examples"
    examples = {file.name: file.read_bytes() for file in packaged.iterdir() if file.is_file()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        to_copy = [name for name in examples if not _holds(folder / name, examples[name])]
        _refuse_to_replace(folder, to_copy)
        # Results of an earlier demo may be replaced. Nothing else of the user's is.
        had_earlier_demo = len(to_copy) < len(examples)
        if not had_earlier_demo:
            _refuse_to_replace(folder, _OUTPUTS)
        for name in to_copy:
            (folder / name).write_bytes(examples[name])
    except OSError as error:
        raise ClimregError(
            f"The demo cannot write to {folder} ({error.strerror}). Name another folder."
        ) from error


def _holds(path: Path, content: bytes) -> bool:
    """Tell whether a path is a file with exactly this content."""
    return path.is_file() and path.read_bytes() == content


def _refuse_to_replace(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if (folder / name).exists():
            raise ClimregError(f"The demo would replace {folder / name}. Name another folder.")
