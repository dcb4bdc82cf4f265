"""Sphinx's settings, for `make docs`."""

import sys
from pathlib import Path

from dred import __version__

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

project, release = "dred", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
extensions += ["docs.extensions.pages", "docs.extensions.links"]
html_theme, html_show_copyright = "furo", False
html_static_path, html_css_files, html_js_files = ["static"], ["narrow.css"], ["narrow.js"]
myst_heading_anchors = 3
myst_enable_extensions = ["attrs_inline", "deflist"]
smartquotes_action = "D"  # dashes alone: quotes in descriptions are to be typed
default_role = "literal"
napoleon_use_ivar = True
autodoc_typehints, autodoc_member_order = "none", "bysource"
autodoc_mock_imports = ["ray", "trl"]
