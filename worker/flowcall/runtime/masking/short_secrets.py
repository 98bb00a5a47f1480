"""Secrets too short to look for inside other text, such as a PIN. They are found as whole words."""

import json
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

# One or two characters stand in every log line, and masking them would only show what they are.
_SHORTEST = 3
_MOST = 200
_KEYED_IN = re.compile(r"[\d\s.,*#/-]+")
_AFTER_ESCAPE = r"(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt])"


def tidied(answer: str) -> list[str]:
    """An answer, and what a function usually makes of it: `1 2 3 4#` is also `1234`."""
    digits = [re.sub(r"\D", "", answer)] if _KEYED_IN.fullmatch(answer) else []
    return [answer, answer.strip(), *digits]


class ShortSecrets:
    def __init__(self) -> None:
        self._patterns: dict[str, str] = {}
        self._search: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def add(self, secret: str) -> None:
        if len(secret.strip()) < _SHORTEST or len(self._patterns) >= _MOST:
            return
        data = secret.encode("utf-8", "replace")
        for form in (secret, quote(data, safe=""), quote_plus(data), json.dumps(secret)[1:-1]):
            self._patterns[form] = _as_word(form)
        self._search = None

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        if self._patterns and self._search is None:
            longest_first = sorted(self._patterns, key=len, reverse=True)
            self._search = re.compile("|".join(self._patterns[form] for form in longest_first))
        for match in self._search.finditer(text) if self._search else ():
            yield match.span()


def _as_word(form: str) -> str:
    """`150` is no word in `$150.00` or `21500`, but it is in `cvc=150` and `pin150`."""
    if form.isdigit():
        return rf"(?:(?<!\d)(?<!\d\.)|{_AFTER_ESCAPE}){form}(?!\.?\d)"
    return rf"(?:(?<![^\W_])|{_AFTER_ESCAPE}){re.escape(form)}(?![^\W_])"
