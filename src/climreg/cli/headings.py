"""Commands whose `--help` lists the options under headings."""

from collections.abc import Callable
from typing import Any, NamedTuple

import click

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]


class _Option(click.Option):
    def __init__(self, *flags: Any, heading: str, **settings: Any) -> None:
        super().__init__(*flags, **settings)
        self.heading = heading


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the headings in the order in which their first options were declared."""
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            record = parameter.get_help_record(ctx)
            if record is not None and isinstance(parameter, click.Option):
                heading = parameter.heading if isinstance(parameter, _Option) else "Other options"
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


class Heading(NamedTuple):
    """A group of options in `--help`."""

    title: str

    def option(self, *flags: str, **settings: Any) -> Decorator:
        """Declare an option under this heading, as `click.option` does."""
        return click.option(*flags, cls=_Option, heading=self.title, **settings)

    def once(self, *flags: str, **settings: Any) -> Decorator:
        """Declare an option that is refused a second time, where click would drop the first."""
        return self.option(*flags, multiple=True, callback=_only_value, **settings)

    def for_any_source(self, flag: str, value: str, purpose: str) -> Decorator:
        """Declare an option that is for y, or after NAME= for one predictor."""
        return self.option(flag, multiple=True, metavar=f"[NAME=]{value}", help=purpose)


def command(function: Function) -> click.Command:
    """Make a function named VERB_command into the command VERB."""
    return click.command(cls=_Command)(function)


def together(*options: Decorator) -> Decorator:
    """Join several options into one decorator."""

    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _only_value(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(set(given)) > 1:
        raise click.UsageError(f"{option.opts[-1]} is given twice, and takes one value. Drop one.")
    return given[0] if given else None
