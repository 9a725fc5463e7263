"""Write a page for each public function, class and command, from its docstring or its help."""

import inspect
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import click

import climreg
from climreg.cli.main import main
from pages import Picture, cards

# In the order of a study. A public function that is not named here comes last.
_FIRST_FUNCTIONS = """
    read read_dataset seasons anomalies crop area_mean detrend lowpass splice valid
    trend regress correlate eof select hindcast combine verify plot report load
"""
# What one part of climreg asks of another's results. Users have no need of these.
_INTERNAL_MEMBERS = """
    along as_effect by_names cell_flags cells effect_kind estimator_of finished is_quick kind
    labelled law levels_in parts refuse_searched restore subject tabulated
"""
_MOST_USES = 9


def public_functions() -> list[str]:
    """Give the names of the functions of `climreg`."""
    others = [name for name in climreg.__all__ if inspect.isfunction(getattr(climreg, name))]
    return list(dict.fromkeys([*_FIRST_FUNCTIONS.split(), *others]))


@cache
def public_classes() -> dict[str, type]:
    """Give the classes of `climreg` by name, with the errors last."""
    values = {name: getattr(climreg, name) for name in climreg.__all__}
    classes = [(name, value) for name, value in values.items() if inspect.isclass(value)]
    return dict(sorted(classes, key=lambda item: (issubclass(item[1], Exception), item[0])))


def members_of(cls: type) -> list[str]:
    """Give the methods and properties of a class, but for those of a public class above it."""
    names = []
    for owner in cls.__mro__:
        if owner is not cls and owner is _public_parent(cls):
            break
        if owner.__module__.startswith("climreg"):
            names += [name for name, member in vars(owner).items() if _is_offered(name, member)]
    return list(dict.fromkeys(names))


def write_reference(pictures: list[Picture], source: Path) -> None:
    """Write the three lists, and under `reference/` a page for each of their entries."""
    folder = source / "reference"
    folder.mkdir()
    functions = {}
    for name in public_functions():
        functions[name] = getattr(climreg, name).__doc__
        _write_rst(folder, name, f".. autofunction:: climreg.{name}{_uses(name, pictures)}")
    _write_list(source / "functions.md", "Functions", functions)

    classes = {}
    for name, cls in public_classes().items():
        classes[f"class-{name}"] = cls.__doc__
        _write_rst(folder, f"class-{name}", _class_directive(name, cls))
    _write_estimator(folder, classes)
    _write_list(source / "classes.md", "Results and errors", classes)

    commands = {}
    root = click.Context(main, info_name="climreg", **main.context_settings)
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        commands[f"climreg-{name}"] = command.help
        context = click.Context(command, info_name=name, parent=root)
        (folder / f"climreg-{name}.md").write_text(_command_page(context), "utf-8")
    _write_list(source / "commands.md", "Commands", commands)


def _uses(function: str, pictures: list[Picture]) -> str:
    """Give a section that leads to the examples that call a function, if some do."""
    by_example = {each.anchor: each for each in pictures if f"cr.{function}(" in each.code}
    shown = list(by_example.values())[:_MOST_USES]
    if not shown:
        return ""
    return f"\n\nWorked examples\n---------------\n\n.. raw:: html\n\n   {cards(shown, '../')}"


def _public_parent(cls: type) -> type | None:
    public = public_classes().values()
    return next((parent for parent in cls.__mro__[1:] if parent in public), None)


def _is_offered(name: str, member: object) -> bool:
    if name.startswith("_") or name in _INTERNAL_MEMBERS.split():
        return False
    return inspect.isfunction(member) or isinstance(member, property)


def _class_directive(name: str, cls: type) -> str:
    lines = [f".. autoclass:: climreg.{name}()", ""]
    parent = _public_parent(cls)
    if parent is not None:
        lines += [f"   It is a kind of `{parent.__name__}`, and has all that is listed there.", ""]
    if cls is climreg.Status:
        lines += ["   :ref:`reference:Flags` lists them all.", ""]
    for member in members_of(cls):
        is_property = isinstance(getattr(cls, member), property)
        lines.append(f"   .. auto{'property' if is_property else 'method'}:: {member}")
    return "\n".join(lines)


def _write_estimator(folder: Path, classes: dict[str, str]) -> None:
    """Add the one public class that is not at the top level, since it needs scikit-learn."""
    from climreg.sklearn import SelectionRegressor

    page = "class-SelectionRegressor"
    classes[page] = SelectionRegressor.__doc__
    directive = ".. autoclass:: climreg.sklearn.SelectionRegressor\n   :members: fit, predict"
    _write_rst(folder, page, directive)


def _title(page: str) -> str:
    """Give a page's title. A class's page has a prefix, since some disks take EOF for eof."""
    return page.removeprefix("class-").replace("-", " ")


def _write_rst(folder: Path, page: str, body: str) -> None:
    title = _title(page)
    (folder / f"{page}.rst").write_text(f"{title}\n{'=' * len(title)}\n\n{body}\n", "utf-8")


def _write_list(path: Path, title: str, docstrings: dict[str, str]) -> None:
    lines = [f"# {title}", "", "| name | summary |", "| --- | --- |"]
    for page, docstring in docstrings.items():
        summary = docstring.strip().splitlines()[0]
        lines.append(f"| [`{_title(page)}`](reference/{page}) | {summary} |")
    lines += ["", "```{toctree}", ":hidden:", *(f"reference/{page}" for page in docstrings), "```"]
    path.write_text("\n".join(lines) + "\n", "utf-8")


class _MarkdownOptions(click.HelpFormatter):
    """Writes each group of options as a heading and a list of definitions."""

    @contextmanager
    def section(self, name: str) -> Iterator[None]:
        self.write(f"## {name}\n\n")
        yield

    def write_dl(self, rows: Iterable[tuple[str, str]], *_: int) -> None:
        for flags, purpose in rows:
            self.write(f"`{flags}`\n: {_as_text(purpose)}\n\n")


def _command_page(context: click.Context) -> str:
    command = context.command
    # Click marks the paragraph that it must not wrap, which is the example, with a backspace.
    description, _, example = inspect.cleandoc(command.help).partition("\b\nExample:\n")
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    options = _MarkdownOptions()
    command.format_options(context, options)
    parts = [
        f"# {context.command_path}",
        _as_text(description),
        f"```text\n{usage}\n```",
    ]
    if example:
        parts.append(f"For example:\n\n```sh\n{inspect.cleandoc(example)}\n```")
    shared = "[Using the reference](../reference.md#the-command) has what all commands share."
    if context.info_name in public_functions():
        shared += f" `cr.{context.info_name}` describes the method, and says more of the options."
    parts.append(shared)
    parts.append(options.getvalue())
    return "\n\n".join(parts)


def _as_text(words: str) -> str:
    """Keep Markdown from reading any sign of a help text as its own."""
    return re.sub(r"([*_<>\[\]$\\])", r"\\\1", words)
