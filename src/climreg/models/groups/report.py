"""The report of groups, merged from their own."""

from climreg.models import table
from climreg.models.groups.result import Grouped
from climreg.results.figures.plot import figures_of
from climreg.results.report.sections import Sections
from climreg.show import text


def sections(grouped: Grouped) -> Sections:
    """Give each group's findings and checks under its name, and figures of all."""
    own = [table.provided(part, "report", "sections")(part) for part in grouped.parts]
    dim = grouped.grouping.dim
    names = grouped.grouping.names
    methods = (
        f"Each {dim} was analysed on its own, with no allowance for the number of {dim}s. For "
        f"{names[0]}: {own[0].methods}"
    )
    checks = None
    if own[0].checks is not None:
        checks = text.blocks(
            *(text.blocks(f"{name}:", each.checks) for name, each in zip(names, own, strict=True))
        )
    report = Sections(grouped.by_names([each.findings for each in own]), methods, checks)
    report.add_figure(grouped, next(iter(figures_of(grouped))), f"The result in each {dim}.")
    if not grouped.cell_dims:
        report.add_figure(grouped, "fit", f"The fit in each {dim}.")
    return report
