"""Time climreg and its peers side by side, check that they agree, and print the ratios.

Usage: python benchmarks/speed.py [GROUP ...], on a machine with nothing else to do.
"""

import sys
import warnings

import changes
import correlation
import default_test
import figures
import files
import hindcasts
import inference
import laws
import modes
import preparation
import reading
import regression
import selection
import short_records
from timing import HEADER, report

GROUPS = {
    "maps": regression.maps,
    "gaps": regression.gappy_maps,
    "default": default_test.races,
    "short": short_records.short_records,
    "tables": regression.tables,
    "correlation": correlation.maps,
    "inference": inference.races,
    "preparation": preparation.races,
    "changes": changes.races,
    "laws": laws.races,
    "searches": selection.searches,
    "criteria": selection.criteria,
    "lassos": selection.lassos,
    "hindcasts": hindcasts.races,
    "skill": hindcasts.hindcast_tests,
    "modes": modes.races,
    "figures": figures.maps,
    "commands": files.commands,
    "reading": reading.tables,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(GROUPS):
        sys.exit(f"No group {', '.join(unknown)}. The groups are {', '.join(GROUPS)}.")
    # The peers warn of every masked cell.
    warnings.simplefilter("ignore", RuntimeWarning)
    print(HEADER)
    for name in sys.argv[1:] or GROUPS:
        for race in GROUPS[name]():
            print(report(race), flush=True)
