"""Sphinx's settings for `make docs`. The sources are the repository's own Markdown pages, with the README in front."""

import importlib
import inspect
import pkgutil
import re
from typing import Any

from pydantic import BaseModel
from sphinx.application import Sphinx
from sphinx.util.inspect import stringify_signature

from memlaw_client import Client, contract
from memlaw_client.binding import Method
from memlaw_client.version import __version__

project = "memlaw"
release = __version__
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 4
smartquotes_action = "D"  # dashes only, so that quotes stay as typed
default_role = "code"
highlight_language = "none"

autodoc_mock_imports = ["pandas", "sklearn", "sktime"]
autodoc_typehints = "none"
autodoc_default_options = {"exclude-members": "model_config, model_post_init"}
# Types stay plain text: the library and the SDK share names, so a guessed link could lead to the wrong one.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_google_docstring = False
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"memlaw {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["tables.css"]
html_css_files = ["tables.css"]

PLAIN_METHODS = {"at_lead", "coefficients", "polar", "to_dict", "to_frame"}


def add_navigation(app: Sphinx, name: str, source: list[str]) -> None:
    """The README's tables of pages are the navigation, so a page that they leave out fails the build."""
    if name != root_doc:
        return
    groups = re.findall(r"^### (.*)\n\n((?:\|.*\n)+)", source[0], re.MULTILINE)
    pages = {caption: re.findall(r"^\| \[(.*?)\]\((.*?)\.md\)", table, re.MULTILINE) for caption, table in groups}
    pages["Python reference"] = [("Library", "docs/site/library"), ("SDK", "docs/site/sdk")]
    for caption, links in pages.items():
        entries = "\n".join(f"{title} <{page}>" for title, page in links)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"


def keep_punctuation(app: Sphinx, kind: str, name: str, thing: object, options: object, lines: list[str]) -> None:
    """In our docstrings |x| is an absolute value and no substitution, and no type comes before a field's colon."""
    if kind in ("attribute", "property") and lines:
        lines[0] = f": {lines[0]}"
    prose = lines.index("Examples") if "Examples" in lines else len(lines)
    lines[:prose] = [re.sub(r"(`.*?`)|\|", lambda found: found[1] or r"\|", line) for line in lines[:prose]]


def is_internal(app: Sphinx, kind: str, name: str, thing: object, *_: object) -> bool | None:
    """A method of the library is for users if it has a full docstring, or is one of a few plain ones."""
    if app.env.docname != "docs/site/library" or kind == "module":
        return None
    return ("\n---" not in (inspect.getdoc(thing) or "") and name not in PLAIN_METHODS) or None


def whole_signature(app: Sphinx, kind: str, name: str, thing: Any, *_: object) -> tuple[str, str] | None:
    """A client's methods have no `self`, so autodoc would drop their first real argument."""
    owner, _dot, method = name.rpartition(".")
    if owner == "memlaw_client.Client" and isinstance(inspect.getattr_static(Client, method), Method):
        return stringify_signature(inspect.signature(thing), show_annotation=False), ""
    return None


def build_models(base: type[BaseModel]) -> None:
    """The SDK builds its models on first use, which fails once autodoc has rewritten their annotations."""
    for model in base.__subclasses__():
        model.model_rebuild()
        build_models(model)


def setup(app: Sphinx) -> None:
    for module in pkgutil.iter_modules(contract.__path__, f"{contract.__name__}."):
        importlib.import_module(module.name)
    build_models(BaseModel)
    app.connect("source-read", add_navigation)
    app.connect("autodoc-skip-member", is_internal)
    app.connect("autodoc-process-signature", whole_signature)
    app.connect("autodoc-process-docstring", keep_punctuation, priority=100)
