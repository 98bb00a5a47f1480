"""The system's Chromium, with the console open in it."""

import os
import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.http import KEYS

PATIENCE_MS = 45_000
DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 375, "height": 740}

# As in scripts/tools.sh. The first draws no browser around a page, which halves its CPU time.
_NAMES = (
    "chromium-headless-shell",
    "google-chrome",
    "chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
# Chromium itself logs every answer that is not a success.
_REFUSAL = re.compile(r"Failed to load resource: (?:the server .* status of (\d+)|(net::\w+))")


@contextmanager
def launch_chromium():
    """While it is open, its thread has a running event loop, so `asyncio.run` fails there."""
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else _NAMES
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "Chromium is missing: run `make test`, or set CHROMIUM to its path."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        )


class Visits:
    """Opens pages, each in a profile of its own, and collects what the browser complains of."""

    def __init__(self, browser, url):
        self._browser = browser
        self._url = url
        self._contexts = []
        self._expected = set()
        self.complaints = []

    def open(self, role, place="/", viewport=DESKTOP, **options):
        """A page at `#place`, signed in unless the role is None."""
        stored = [{"name": "flowcall.key", "value": KEYS[role]}] if role else []
        context = self._browser.new_context(
            viewport=viewport,
            locale="en-US",
            timezone_id="UTC",
            storage_state={"origins": [{"origin": self._url, "localStorage": stored}]},
            **options,
        )
        self._contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", self._note_message)
        page.on("pageerror", lambda error: self.complaints.append(error.stack or error.message))
        page.on("request", self._note_request)
        page.goto(f"{self._url}/#{place}")
        return page

    def expect_refusals(self, *statuses):
        """Statuses, or network errors such as `net::ERR_FAILED`, that the test will cause."""
        self._expected.update(map(str, statuses))

    def close(self):
        for context in self._contexts:
            context.close()

    def _note_message(self, message):
        refusal = _REFUSAL.match(message.text)
        is_expected = refusal and (refusal[1] or refusal[2]) in self._expected
        if message.type in ("error", "warning") and not is_expected:
            self.complaints.append(f"{message.text} ({message.location.get('url')})")

    def _note_request(self, request):
        if not request.url.startswith(f"{self._url}/"):
            self.complaints.append(f"a request to another host: {request.url}")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def region(within, name):
    return within.get_by_role("region", name=name, exact=True)


def field(within, label):
    return within.get_by_label(label, exact=True)


def write_code(editor, text):
    """Replaces what a code editor holds, as pasting over it would."""
    editor.focus()
    editor.press("ControlOrMeta+a")
    editor.page.keyboard.insert_text(text)


def overflows(page):
    """Whether the page scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
