"""Races of the whole command, from file to file. The files go to the scratch folder."""

import compileall
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import climreg as cr
from timing import Race, different_jobs

CLIMREG = str(Path(sys.executable).with_name("climreg"))
STATSMODELS = """
import pandas, statsmodels.formula.api as smf
print(smf.ols("y ~ a + b + c", pandas.read_csv("small.csv")).fit().summary())
"""


def measured(words: list, folder: Path) -> tuple[float, float]:
    """Give the seconds that a command takes, and its peak of resident memory."""
    start = time.perf_counter()
    # GNU time is a small parent. A child of this process would start with its memory counted.
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *words], cwd=folder, capture_output=True, check=True
    )
    return time.perf_counter() - start, 1024 * float(done.stderr.split()[-1])


def commands() -> Iterator[Race]:
    compileall.compile_dir(Path(cr.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(*words: str) -> None:
            subprocess.run(words, cwd=folder, capture_output=True, check=True)

        table = np.random.default_rng(0).normal(size=(100, 4))
        pd.DataFrame(table, columns=list("yabc")).to_csv(folder / "small.csv", index=False)
        regress = [CLIMREG, "regress", "small.csv:y", "-x", "a", "-x", "b", "-x", "c"]
        yield Race(
            "`climreg regress` on a small CSV",
            "a statsmodels script",
            lambda: run(*regress),
            lambda: run(sys.executable, "-c", STATSMODELS),
            check=different_jobs,
        )
