"""Convert Natural Earth's coastlines from the npm package world-atlas.

Run from the project's root, on the unpacked package: python scripts/make_coastlines.py FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np

TARGET = Path("src/climreg/show/charts/coastlines.npz")
BREAK = np.iinfo(np.int16).max


def lines(topology: dict) -> np.ndarray:
    """Give (point, 2) in hundredths of a degree, with a row of `BREAK` after each line."""
    scale, shift = (topology["transform"][key] for key in ("scale", "translate"))
    found = []
    for arc in topology["arcs"]:
        points = np.cumsum(arc, axis=0) * scale + shift
        # Land is cut along the date line and around the pole, where there is no coast.
        on_edge = (np.abs(points[:, 0]) > 179.99) | (points[:, 1] < -89)
        cuts = (on_edge[1:] & on_edge[:-1]) | (np.abs(np.diff(points[:, 0])) > 180)
        for part in np.split(points, 1 + np.flatnonzero(cuts)):
            found += [np.round(100 * part), [[BREAK, BREAK]]] * (len(part) > 1)
    return np.vstack(found).astype(np.int16)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    scales = {"coarse": "land-110m.json", "fine": "land-50m.json"}
    np.savez_compressed(
        TARGET,
        **{key: lines(json.loads((folder / name).read_text())) for key, name in scales.items()},
    )
