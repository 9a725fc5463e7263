"""Sphinx's settings. build.py gives it a folder of finished pages."""

from pathlib import Path

import climreg

project = "climreg"
release = climreg.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosectionlabel",
    "numpydoc",
    "sphinx_copybutton",
    "extension",
]
exclude_patterns = ["extra"]
default_role = "literal"
# Curly quotes and dashes would spoil the options that the text quotes.
smartquotes = False

myst_enable_extensions = ["deflist", "dollarmath"]
myst_heading_anchors = 3
autosectionlabel_prefix_document = True
autosectionlabel_maxdepth = 2

# The docstrings say in words what each parameter takes; the annotations name private aliases.
autodoc_typehints = "none"
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False
numpydoc_xref_param_type = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"climreg {release}"
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
# A browser lets no local page fetch another, as the summaries of search results would.
html_show_search_summary = False
html_search_scorer = str(Path(__file__).with_name("search_scorer.js"))
html_use_index = False
html_domain_indices = False
copybutton_selector = "div:not(.printed) > div.highlight > pre"
copybutton_exclude = ".gp, .go"
