"""Searches a text for secrets: long ones anywhere, short ones as whole words."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import compress, count
from urllib.parse import quote, quote_plus

Match = tuple[int, int, str]
"""Where it starts, where it ends, and which form it is."""

_HEAD = 8
# Up to here a pass of `str.find` for each form is faster than one pass in Python for them all.
_FEW_FORMS = 400
_PROBE = 32
_CHARACTERS_PER_STEP = 256
# One or two characters stand in every log line, and masking them would only show what they are.
_SHORTEST_WORD = 3
_MOST_WORDS = 200
_KEYED_IN = re.compile(r"[\d\s.,*#/-]+")
_AFTER_ESCAPE = r"(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrtbf])|(?<=\\u[0-9A-Fa-f]{4})"


class SearchBudget:
    """The steps left for one text. Only a text built to look like many secrets uses them up."""

    def __init__(self, text: str) -> None:
        self._steps = 20_000 + 3 * len(text)

    def spend(self, characters: int) -> None:
        """Pays for one comparison, or raises OverflowError."""
        self._steps -= 1 + characters // _CHARACTERS_PER_STEP
        if self._steps < 0:
            raise OverflowError


class FormSearch:
    """Finds any of many strings in a text, overlaps included, in time linear in the text."""

    def __init__(self) -> None:
        self._forms: set[str] = set()
        self._longest = 0
        self._sorted: list[str] = []
        # The first forms are looked for one by one, and the rest by how they begin.
        self._few: list[str] = []
        self._lengths_by_head: dict[str, set[int]] = {}

    def __bool__(self) -> bool:
        return bool(self._forms)

    def add(self, forms: Iterable[str]) -> None:
        for form in forms:
            if form in self._forms:
                continue
            self._forms.add(form)
            self._longest = max(self._longest, len(form))
            if len(self._few) < _FEW_FORMS:
                self._few.append(form)
            elif len(form) >= _HEAD:
                self._lengths_by_head.setdefault(form[:_HEAD], set()).add(len(form))

    def find(self, text: str, budget: SearchBudget) -> Iterator[Match]:
        for form in self._few:  # `filter` would hold the interpreter's lock from first to last
            if form in text:
                yield from _occurrences(form, text, budget)
        if not self._lengths_by_head:
            return
        heads = map(text.__getitem__, map(slice, range(len(text) - _HEAD + 1), count(_HEAD)))
        for start in compress(count(), map(self._lengths_by_head.__contains__, heads)):
            for length in self._lengths_by_head[text[start : start + _HEAD]]:
                budget.spend(length)
                if (found := text[start : start + length]) in self._forms:
                    yield start, start + len(found), found

    def find_unfinished(self, text: str, first: int, end: int, budget: SearchBudget) -> int | None:
        """Where the longest beginning of a form starts that runs up to `end`."""
        if len(self._sorted) != len(self._forms):
            self._sorted = sorted(self._forms)
        for start in range(max(first, end - self._longest), end):
            budget.spend(0)
            if self._begins_a_form(text[start : min(start + _PROBE, end)]):
                budget.spend(end - start)
                if self._begins_a_form(text[start:end]):
                    return start
        return None

    def _begins_a_form(self, text: str) -> bool:
        index = bisect_left(self._sorted, text)
        return index < len(self._sorted) and self._sorted[index].startswith(text)


def _occurrences(form: str, text: str, budget: SearchBudget) -> Iterator[Match]:
    start = text.find(form)
    while start >= 0:
        budget.spend(len(form))
        end = start + len(form)
        following = text.find(form, start + 1)
        if start < following < end:
            # It overlaps itself, so the text repeats: follow the repeats, not each occurrence.
            repeat = form[start - following :]
            while text.startswith(repeat, end):
                budget.spend(0)
                end += len(repeat)
            following = text.find(form, end - len(form) + 1)
        yield start, end, form
        start = following


def tidied(answer: str) -> list[str]:
    """An answer, and what a function usually makes of it: `1 2 3 4#` is also `1234`."""
    digits = [re.sub(r"\D", "", answer)] if _KEYED_IN.fullmatch(answer) else []
    return [answer, answer.strip(), *digits]


class ShortSecrets:
    """Finds secrets too short to look for inside other text, such as a PIN, as whole words."""

    def __init__(self) -> None:
        self._patterns: dict[str, str] = {}
        self._search: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def add(self, secret: str) -> None:
        if len(secret.strip()) < _SHORTEST_WORD or len(self._patterns) >= _MOST_WORDS:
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
