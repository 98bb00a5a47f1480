"""The JavaScript that runs inside an isolate, bundled when the package is built."""

import json
from importlib.resources import files
from typing import Any


def read_bundles() -> dict[str, str]:
    """Every bundle's source by name: `kernel`, and the modules that it loads on need."""
    return {
        path.name.removesuffix(".js"): path.read_text("utf-8")
        for path in (files(__name__) / "bundles").iterdir()
        if path.name.endswith(".js")
    }


def read_types() -> str:
    """The TypeScript declarations of everything that a function can use."""
    return (files(__name__) / "flowcall.d.ts").read_text("utf-8")


def read_reference() -> dict[str, Any]:
    """The same as data: `{version, title, description, sections: [{title, description, entries}]}`.

    An entry is `{name, kind, signature, description, examples, members}`, and a member the same
    without `members`. Descriptions are Markdown.
    """
    return dict(json.loads((files(__name__) / "bundles" / "reference.json").read_bytes()))
