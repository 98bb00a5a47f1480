"""Hides a call's secrets in everything that it writes. All output passes through here."""

import copy
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from flowcall.cache import Cache
from flowcall.contract.checks.secrets import MASK
from flowcall.contract.values import CONTAINERS
from flowcall.runtime.masking.form_search import FormSearch, SearchBudget, ShortSecrets, tidied
from flowcall.runtime.masking.secret_forms import (
    MIN_SECRET_LENGTH,
    Edges,
    Forms,
    as_console_shows,
    forms_of,
)
from flowcall.runtime.masking.value_texts import ValueTexts, as_text

MAX_SECRETS = 5_000
MAX_SECRET_BYTES = 1_100_000

# Secrets past these, which no ordinary function reaches, are not looked for in nested encodings.
_NESTED_SECRETS = 64
_NESTED_BYTES = 32_000
_CACHE_CHARACTERS = 8_000_000
# A shorter piece of a secret turns up in ordinary text by chance.
_TELLING_LENGTH = 4

_BASE64_BEFORE = re.compile(r"(?:%2[BbFf]|\\/|[A-Za-z0-9+/_-])\Z")
_BASE64_AFTER = re.compile(r"(?:%2[BbFf]|\\/|[A-Za-z0-9+/_-])(?:=|%3[Dd]){0,2}")
# Where the console, or V8 quoting bad JSON, has already cut a text short.
_CUT = re.compile(r"""['"` ]\.\.\. (?:\d+ more (?:character|byte)|is not valid JSON)""")
# What the console puts into a text of several lines: `'one\n' +`, then `'two'`; or indentation.
# Each line has its own kind of quotes, and so of escapes, which is why backslashes go too.
_LAYOUT = re.compile(r"""(?<=\\n)['"`] \+\n *['"`]|(?<=\n) +|\\+""")

Span = tuple[int, int, str]
"""Where a secret starts and ends, and its name."""

# Most calls have the secrets of the call before.
_forms: Cache[str, Forms] = Cache(MAX_SECRETS, _CACHE_CHARACTERS)


def _nested_forms(secret: str) -> Forms:
    if (forms := _forms.get(secret)) is None:
        forms = forms_of(secret, nested=True)
        _forms.put(secret, forms, sum(len(form) + 100 for form in forms))
    return forms


class Masker:
    """Replaces the secrets that it was given with `[secret]`, or the whole text when in doubt."""

    def __init__(self) -> None:
        self.overflowed = False
        """It was given more than MAX_SECRETS or MAX_SECRET_BYTES, and now hides everything."""
        self._secrets: set[str] = set()
        self._bytes = 0
        self._waiting: list[tuple[str, str, bool]] = []
        self._search = FormSearch()
        self._search_without_layout = FormSearch()
        self._edges: Forms = {}
        self._names: dict[str, str] = {}
        self._short = ShortSecrets()
        self._hides_short = False

    def add(self, value: Any, name: str = "") -> None:
        """Takes the strings and numbers in a JSON value as secrets, if they are long enough."""
        for secret, path in _leaves(value, name):
            if len(secret) < MIN_SECRET_LENGTH or secret in self._secrets:
                continue
            self._bytes += len(secret.encode("utf-8", "replace"))
            if len(self._secrets) >= MAX_SECRETS or self._bytes > MAX_SECRET_BYTES:
                self.overflowed = True
                continue
            self._secrets.add(secret)
            nested = len(self._secrets) <= _NESTED_SECRETS and self._bytes <= _NESTED_BYTES
            self._waiting.append((secret, path, nested))

    def add_personal(self, value: Any, name: str = "") -> None:
        """As `add`, for what a user gave. `strictly` hides it even if it is short."""
        self.add(value, name)
        for form in (form for text, _ in _leaves(value, "") for form in tidied(text)):
            if len(form) < MIN_SECRET_LENGTH:
                self._short.add(form)
            else:
                self.add(form, name)

    def strictly(self) -> "Masker":
        """A view that hides short secrets too. Not for a response, where 1234 may be no PIN."""
        if not self._short:
            return self
        view = copy.copy(self)
        view._hides_short = True
        return view

    def text(self, text: str) -> str:
        worth_a_look = self._hides_short or len(text) >= MIN_SECRET_LENGTH
        return self._mask(text, cut=False) if worth_a_look else text

    def cut_text(self, text: str) -> str:
        """Masks a text whose end was cut off, perhaps in the middle of a secret."""
        return self._mask(text, cut=True)

    def value(self, value: Any) -> Any:
        """A JSON value with its strings, keys and numbers masked. The one given is not changed."""
        if not (self._secrets or self.overflowed or self._hides_short):
            return value
        masked: dict[str, str] = {}
        texts = ValueTexts(value)
        # One search of many texts settles the usual case, which is that none holds a secret.
        for batch in texts.in_batches():
            together = "\0".join(batch)
            if len(batch) == 1 or self.text(together) != together:
                new = {text for text in batch if text not in masked}
                masked |= {text: shown for text in new if (shown := self.text(text)) != text}
        return texts.replaced(masked) if masked else value

    def short_secrets_in(self, value: Any) -> list[str]:
        """The words in a JSON value that only `strictly` would hide."""
        texts = map("\0".join, ValueTexts(value).in_batches() if self._short else ())
        return sorted({text[start:end] for text in texts for start, end in self._short.find(text)})

    def named(self, data: bytes) -> bytes:
        """The data with each secret replaced by its name, so that a rotation does not change it."""
        if not self._secrets or len(data) < MIN_SECRET_LENGTH:
            return data
        text = data.decode("utf-8", "surrogateescape")
        self._build_forms()
        try:
            spans = list(self._find_whole(text, SearchBudget(text)))
        except OverflowError:
            return data  # it is only hashed; masking it whole would give two requests one hash
        return _replace(text, spans, "[secret {}]").encode("utf-8", "surrogateescape")

    def _mask(self, text: str, *, cut: bool) -> str:
        if self.overflowed:
            return MASK
        spans = [(*span, "") for span in self._short.find(text)] if self._hides_short else []
        if not self._secrets:
            return _replace(text, spans, MASK)
        self._build_forms()
        budget = SearchBudget(text)
        try:
            spans += [*self._find_whole(text, budget), *_find_cut(self._search, text, cut, budget)]
            if self._search_without_layout and "\n" in text:
                spans += self._find_laid_out(text, cut, budget)
        except OverflowError:
            return MASK
        return _replace(text, spans, MASK)

    def _build_forms(self) -> None:
        for secret, name, nested in self._waiting:
            forms = _nested_forms(secret) if nested else forms_of(secret, nested=False)
            self._search.add(forms)
            self._edges |= forms
            self._names |= dict.fromkeys(forms, name)
            if "\n" in secret:
                bare = (_LAYOUT.sub("", form) for form in (secret, as_console_shows(secret)))
                self._search_without_layout.add(
                    form for form in bare if len(form) >= _TELLING_LENGTH
                )
        self._waiting.clear()

    def _find_whole(self, text: str, budget: SearchBudget) -> Iterator[Span]:
        for start, end, form in self._search.find(text, budget):
            if edges := self._edges[form]:
                before = _BASE64_BEFORE.search(text, max(start - 3, 0), start)
                after = _BASE64_AFTER.match(text, end)
                start = before.start() if before and Edges.BEFORE in edges else start
                end = after.end() if after and Edges.AFTER in edges else end
            yield start, end, self._names[form]

    def _find_laid_out(self, text: str, cut: bool, budget: SearchBudget) -> Iterator[Span]:
        search, bare = self._search_without_layout, _LAYOUT.sub("", text)
        found = [*search.find(bare, budget), *_find_cut(search, bare, cut, budget)]
        if not found:
            return
        # From each of `places` on, the bare text is behind the real one by one of `shifts`.
        places, shifts = [0], [0]
        for layout in _LAYOUT.finditer(text):
            places.append(layout.start() - shifts[-1])
            shifts.append(shifts[-1] + len(layout[0]))
        for start, end, _ in found:
            start += shifts[bisect_right(places, start) - 1]
            end += shifts[bisect_right(places, end - 1) - 1]
            yield start, end, ""


def _find_cut(search: FormSearch, text: str, cut: bool, budget: SearchBudget) -> Iterator[Span]:
    """The beginnings of secrets whose ends were cut off."""
    stretches = [(0, len(text), 1)] if cut else []
    if "... " in text:
        previous = 0
        for mark in _CUT.finditer(text):
            stretches.append((previous, mark.start(), _TELLING_LENGTH))
            previous = mark.end()
    for first, end, shortest in stretches:
        start = search.find_unfinished(text, first, end, budget)
        if start is not None and end - start >= shortest:
            yield start, end, ""


def _replace(text: str, spans: list[Span], mask: str) -> str:
    """Spans that overlap become one mask, with the name of the first and longest."""
    pieces, position = [], 0
    for start, end, name in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= position:
            pieces += [text[position:start], mask.format(name)]
        position = max(position, end)
    return "".join([*pieces, text[position:]]) if pieces else text


def _leaves(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Each string and number in a value as text, with its dotted name if the value has a name."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, name and f"{name}.{key}")
    elif isinstance(value, CONTAINERS):
        for item in value:
            yield from _leaves(item, name)
    else:
        yield as_text(value), name
