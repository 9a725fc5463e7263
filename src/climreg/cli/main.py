"""The command `climreg`."""

import atexit
import errno
import gc
import io
import os
import sys
from typing import Any

import click

from climreg._version import __version__
from climreg.cli import commands, demo, options
from climreg.errors import ClimregError, OptionError
from climreg.models import table


class _Commands(click.Group):
    """Offers a command for each verb in the table of families, beside its own.

    It turns the library's errors into messages: status 2 for a bad call, and 1 for bad data.
    """

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*table.verbs(), *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        family = table.verbs().get(cmd_name)
        if family is None:
            return super().get_command(ctx, cmd_name)
        command: click.Command = family.find("command", f"{cmd_name}_command")
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[options.ARGUMENTS] = list(args)
        # Click would take "-:temp", a variable of standard input, for an option.
        if len(args) > 1 and args[1].startswith("-:") and "--" not in args:
            args = [args[0], *args[2:], "--", args[1]]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if "extra argument" not in error.message:
                raise
            hint = "To join several files, quote their pattern: 'tas_*.nc'."
            raise click.UsageError(f"{error.message}. {hint}", error.ctx) from error
        except OptionError as error:
            raise click.UsageError(str(error)) from error
        except ClimregError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(
                "The data do not fit in memory. Use a shorter period or a smaller region."
            ) from error
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
                raise
            # What is still buffered would fail again at the exit, with a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            raise click.ClickException(
                f"The output could not be written ({error.strerror}). Free some space, or send it "
                "elsewhere."
            ) from error


@click.group(
    cls=_Commands,
    commands=[
        commands.predict_command,
        commands.report_command,
        commands.detrend_command,
        commands.lowpass_command,
        commands.inspect_command,
        demo.demo,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="climreg")
def main() -> None:
    """Regression and trends for climate series and fields.

    The default significance test allows for serial correlation. A SOURCE is PATH, or
    PATH:VARIABLE where the file holds several. An option that starts with NAME= is for that
    predictor alone. Try `climreg demo` first.
    """


def start() -> None:
    """Run as a program, without work that only a long-lived process gains from."""
    # Imports make no garbage, and nor need the exit collect any. `resources` turns it back on.
    gc.disable()
    atexit.register(gc.freeze)
    # A name such as δ18O is no reason to stop where the output's encoding lacks it.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # On Windows, click would expand a pattern of files even inside quotes.
    main(prog_name="climreg", windows_expand_args=False)
