"""The command `demo`."""

import contextlib
import shlex
from importlib import resources
from pathlib import Path

import click

from climreg.errors import ClimregError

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
_OUTPUTS = ("enso.nc", "trend.nc", "trend.png", "trend.html")


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), default="climreg-demo")
@click.pass_context
def demo(context: click.Context, folder: Path) -> None:
    """Copy real example data to FOLDER and run commands on it, printing each."""
    _copy_examples(folder)
    click.echo(f"The example data are in {folder}; CREDITS.txt says where they come from.")
    with contextlib.chdir(folder):
        for purpose, line in _STEPS:
            click.secho(f"\n# {purpose}\n$ climreg {line}\n", bold=True)
            context.find_root().command.main(shlex.split(line), "climreg", standalone_mode=False)
    click.echo(f"\nOpen the report of the trend map in a browser: {folder / _OUTPUTS[-1]}")


def _copy_examples(folder: Path) -> None:
    examples = resources.files("climreg") / "examples"
    files = {each.name: each.read_bytes() for each in examples.iterdir() if each.is_file()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Results of an earlier demo may be replaced. Nothing else of the user's is.
        ours = {
            n
            for n, data in files.items()
            if (folder / n).is_file() and (folder / n).read_bytes() == data
        }
        for name in [*files, *([] if ours else _OUTPUTS)]:
            if name not in ours and (folder / name).exists():
                raise ClimregError(f"The demo would replace {folder / name}. Name another folder.")
        for name in files.keys() - ours:
            (folder / name).write_bytes(files[name])
    except OSError as error:
        raise ClimregError(
            f"The demo cannot write to {folder} ({error.strerror}). Name another folder."
        ) from error
