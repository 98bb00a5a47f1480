"""A small CRM for Search Customer to ask. `python crm.py` serves it and says how to call it."""

import contextlib
import json
import shlex
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

FUNCTION = Path(__file__).with_name("search_customer.yaml")
API_KEY = "demo-crm-key"
CUSTOMERS = [
    {"id": "u1", "name": "Ada Lovelace", "region": "eu"},
    {"id": "u2", "name": "Grace Hopper", "region": "us"},
    {"id": "u3", "name": "Émilie du Châtelet", "region": "eu"},
]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if self.headers.get("authorization") != f"Bearer {API_KEY}":
            self.answer(401, {"error": "wrong key"})
        elif url.path != "/customers":
            self.answer(404, {"error": "no such route"})
        else:
            matches = [
                customer
                for customer in CUSTOMERS
                if query.get("q", "").casefold() in customer["name"].casefold()
                and query.get("region") in (None, customer["region"])
            ]
            self.answer(200, matches[: int(query.get("limit", 5))])

    def answer(self, status: int, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def running_crm() -> Iterator[dict[str, str]]:
    """Serves on a free loopback port, and gives the static parameters that reach it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield {"crmUrl": f"http://127.0.0.1:{server.server_port}", "apiKey": API_KEY}
        finally:
            server.shutdown()


if __name__ == "__main__":
    with running_crm() as static, contextlib.suppress(KeyboardInterrupt):
        options = ["--parameters", '{"name": "Ada"}', "--static", json.dumps(static)]
        command = shlex.join(["flowcall", "run", str(FUNCTION), *options])
        print("The CRM runs until Ctrl-C. In another terminal:")
        print(f"FLOWCALL_ALLOW_PRIVATE=127.0.0.1 {command}", flush=True)
        threading.Event().wait()
