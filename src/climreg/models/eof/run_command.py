"""What the command `eof` does."""

from pathlib import Path
from typing import Any

from climreg.cli.invocation import Invocation, computed
from climreg.errors import OptionError
from climreg.models.eof.call import eof

# The NAME by which options about reading are given to the field of --project.
_PROJECTED = "project"


def run(*, source: str, scores: Path | None, project: str | None, **given: Any) -> None:
    """Run `eof`."""
    if project and not scores:
        raise OptionError("--project gives scores, which need a file. Add --scores FILE.")
    invocation = Invocation(source, given | {"weights": None, "group": None})
    sources = invocation.sources
    y = sources.predictand()
    new = sources.like_y(project, _PROJECTED) if project else None
    options = invocation.library_options([_PROJECTED] if project else [])
    del options["weights"]
    result = computed(eof(y, **options))
    invocation.finish(result)
    if scores:
        series = result["scores"] if new is None else result.project(new, dim=options["dim"])
        names = [f"mode{mode}" for mode in series["mode"].to_numpy()]
        invocation.outputs.write_series(series.assign_coords(mode=names), scores, sources.paths)
