"""The web console's files. They hold no data, so they need no key."""

import gzip
import secrets
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Header, Response
from fastapi.responses import HTMLResponse

from flowcall_api.auth import public
from flowcall_api.problems import ProblemError
from flowcall_api.routing import new_router

router = new_router("Service", dependencies=[Depends(public)], include_in_schema=False)

_BUILT = Path(__file__).parents[1] / "static"
_MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
# The nonce is for the one style element that the code editor makes.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self'; "
    "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)


@router.get("/")
def get_console() -> Response:
    try:
        page = (_BUILT / "index.html").read_text(encoding="utf-8")
    except FileNotFoundError:
        raise ProblemError(404, "The console has not been built. Run `make setup`.") from None
    nonce = secrets.token_urlsafe(18)
    headers = {"Content-Security-Policy": _POLICY.format(nonce=nonce)}
    return HTMLResponse(page.replace("STYLE_NONCE", nonce), headers=headers)


@router.get("/assets/{name}")
def get_console_asset(name: str, accept_encoding: Annotated[str, Header()] = "") -> Response:
    path = next((path for path in _BUILT.glob("assets/*") if path.name == name), None)
    if path is None:
        raise ProblemError(404, "The console has no such file. Reload the page.")
    # A file's name holds a digest of its content.
    headers = {"Cache-Control": "max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    media_type = _MEDIA_TYPES.get(path.suffix)
    if "gzip" not in accept_encoding:
        return Response(path.read_bytes(), headers=headers, media_type=media_type)
    headers["Content-Encoding"] = "gzip"
    return Response(_compressed(path), headers=headers, media_type=media_type)


@lru_cache(maxsize=64)
def _compressed(path: Path) -> bytes:
    return gzip.compress(path.read_bytes())
