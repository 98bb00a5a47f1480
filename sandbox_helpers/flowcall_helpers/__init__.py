"""The JavaScript that runs inside an isolate, bundled when the package is built."""

from importlib.resources import files


def read_bundles() -> dict[str, str]:
    """Every bundle's source by name: `kernel`, and the modules that it loads on need."""
    return {
        path.name.removesuffix(".js"): path.read_text("utf-8")
        for path in (files(__name__) / "bundles").iterdir()
        if path.name.endswith(".js")
    }
