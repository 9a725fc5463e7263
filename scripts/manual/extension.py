"""What the manual adds to Sphinx: equations that need no script, and links to the reference."""

import re
from collections import defaultdict
from functools import cache
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator

from reference import members_of, public_classes, public_functions

_LOGGER = logging.getLogger(__name__)
# A docstring cites the manual as a file, which serves those who read it in the source.
_CITED_PAGE = re.compile(r'(?:"(?P<heading>[^"]+)"\s+in\s+)?docs/(?P<page>[\w-]+)\.md')
_NAME = re.compile(r"(?:(?P<owner>\w+)\.)?(?P<name>\w+)(?P<call>\(.*\))?")
_COMMAND = re.compile(r"climreg ([a-z]+)")
_FUNCTION = re.compile(r"<mi>(log|exp|sin|cos|tan|tanh)</mi>")
# In the text these bare words are more often a term or an option than the function.
_ALSO_OTHER_THINGS = {"trend", "valid"}


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension."""
    app.add_html_math_renderer("mathml", (_inline_math, None), (_display_math, None))
    app.connect("doctree-read", _link_return_types)
    app.connect("doctree-read", _link_names)
    app.connect("autodoc-process-docstring", _link_cited_pages)
    return {"parallel_read_safe": True}


def _inline_math(writer: HTML5Translator, node: nodes.math) -> None:
    writer.body.append(_mathml(node, "inline"))
    raise nodes.SkipNode


def _display_math(writer: HTML5Translator, node: nodes.math_block) -> None:
    writer.body.append(f'<div class="equation">{_mathml(node, "block")}</div>')
    raise nodes.SkipNode


def _mathml(node: nodes.Element, display: str) -> str:
    mathml = convert(node.astext(), display=display)
    # The converter passes on a command that it does not know.
    if "\\" in mathml:
        _LOGGER.warning("This equation cannot be typeset: %s", node.astext(), location=node)
    # It also gives these the wrong spacing: none around a function, and too much around a slash.
    mathml = _FUNCTION.sub(r'<mo lspace="0.17em" rspace="0.17em">\1</mo>', mathml)
    return mathml.replace("<mo>&#x0002F;</mo>", '<mo lspace="0" rspace="0">/</mo>')


def _link_cited_pages(
    _app: Sphinx, _what: str, _name: str, _obj: Any, _options: Any, lines: list[str]
) -> None:
    def link(cited: re.Match[str]) -> str:
        if cited["heading"] is None:
            return f":doc:`/{cited['page']}`"
        heading = " ".join(cited["heading"].split())
        return f":ref:`{heading} <{cited['page']}:{heading}>` in :doc:`/{cited['page']}`"

    lines[:] = _CITED_PAGE.sub(link, "\n".join(lines)).split("\n")


def _link_return_types(_app: Sphinx, tree: nodes.document) -> None:
    """Mark the class that a function returns as code, for `_link_names` to find."""
    for term in tree.findall(nodes.term):
        name = term.astext()
        if name in public_classes():
            term[:] = [nodes.literal(text=name)]


def _link_names(app: Sphinx, tree: nodes.document) -> None:
    """Link code in the text, such as `cr.trend(y)` or `climreg trend`, to its reference."""
    for literal in list(tree.findall(nodes.literal)):
        if _is_in_link_or_title(literal):
            continue
        if command := _COMMAND.fullmatch(literal.astext()):
            page = f"reference/climreg-{command[1]}"
            link = nodes.reference(
                refuri=app.builder.get_relative_uri(app.env.docname, page), internal=True
            )
        elif target := _public_name(literal.astext()):
            link = addnodes.pending_xref(
                refdomain="py", reftype="obj", reftarget=f"climreg.{target}"
            )
        else:
            continue
        link += literal.deepcopy()
        literal.replace_self(link)


def _is_in_link_or_title(node: nodes.Node) -> bool:
    if isinstance(node, nodes.reference | nodes.title | addnodes.pending_xref):
        return True
    return node.parent is not None and _is_in_link_or_title(node.parent)


def _public_name(code: str) -> str | None:
    """Give the function, class or method that some code names, if it is plain which."""
    found = _NAME.fullmatch(code)
    if found is None:
        return None
    owner = found["owner"]
    name = found["name"]
    if name in _top_level_names():
        if owner in ("cr", "climreg") or (owner is None and name not in _ALSO_OTHER_THINGS):
            return name
        return None
    if owner is None and not found["call"]:
        return None
    classes = _classes_by_member().get(name, [])
    if owner in classes:
        return f"{owner}.{name}"
    if owner == "fit" and "Fit" in classes:
        return f"Fit.{name}"
    if owner == "fit" and "LeastSquaresFit" in classes:
        return f"LeastSquaresFit.{name}"
    if len(classes) == 1:
        return f"{classes[0]}.{name}"
    return None


@cache
def _top_level_names() -> set[str]:
    return {*public_functions(), *public_classes()}


@cache
def _classes_by_member() -> dict[str, list[str]]:
    classes = defaultdict(list)
    for name, cls in public_classes().items():
        for member in members_of(cls):
            classes[member].append(name)
    return classes
