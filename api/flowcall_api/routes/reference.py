"""The OpenAPI document, and a page for it that needs no other site."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import Depends, Request, Response
from fastapi.responses import FileResponse, HTMLResponse

from flowcall_api.auth import public
from flowcall_api.problems import ProblemError
from flowcall_api.routing import new_router

router = new_router("Service", dependencies=[Depends(public)], include_in_schema=False)

_ASSETS = ("swagger-ui-bundle.js", "swagger-ui.css")
_POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'"
)
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>flowcall API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs/swagger-ui.css">
<main id="reference"></main>
<script src="docs/swagger-ui-bundle.js"></script>
<script src="docs/start.js"></script>
</html>
"""
_START = 'SwaggerUIBundle({ url: "openapi.json", dom_id: "#reference", validatorUrl: null });'


@router.get("/openapi.json")
async def get_document(request: Request) -> dict[str, Any]:
    document: dict[str, Any] = request.app.openapi()
    return document


@router.get("/docs")
async def get_reference_page() -> Response:
    return HTMLResponse(_PAGE, headers={"Content-Security-Policy": _POLICY})


@router.get("/docs/{name}")
async def get_reference_asset(name: str) -> Response:
    if name == "start.js":
        return Response(_START, media_type="text/javascript")
    if name not in _ASSETS:
        raise ProblemError(404, "The reference page has no such file.")
    path = Path(str(files("fastapi_offline")), "static", name)
    return FileResponse(path, headers={"Cache-Control": "max-age=3600"})
