"""The texts in a JSON value: its strings, its keys, and its numbers as JavaScript prints them."""

from collections.abc import Iterator, Mapping
from typing import Any

_CONTAINERS = (dict, list, tuple)
_BATCH_CHARACTERS = 4096


def as_text(value: Any) -> str:
    """A string or a number as JavaScript prints it. Nothing else can hold a secret."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return str(int(value))
    return "" if value is None or isinstance(value, bool) else str(value)


def leaves(value: Any) -> Iterator[str]:
    """Its texts, without the keys."""
    if isinstance(value, _CONTAINERS):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield as_text(value)


def batches_of_texts(value: Any) -> Iterator[list[str]]:
    """Each of its texts once. A long one is a batch by itself."""
    texts: dict[str, Any] = {}
    _collect([value], texts)
    batch: list[str] = []
    room = _BATCH_CHARACTERS
    for text in texts:
        if len(text) > room and batch:
            yield batch
            batch, room = [], _BATCH_CHARACTERS
        batch.append(text)
        room -= len(text)
    yield batch


def with_texts_replaced(value: Any, replacements: Mapping[str, str]) -> Any:
    """A copy. A number whose text is replaced becomes a string."""
    if isinstance(value, dict):
        copied: dict[str, Any] = {}
        for key, item in value.items():
            shown = replacements.get(key, key)
            if shown in copied:  # two keys must not become one
                shown += f" {len(copied) + 1}"
            copied[shown] = with_texts_replaced(item, replacements)
        return copied
    if isinstance(value, _CONTAINERS):
        return [with_texts_replaced(item, replacements) for item in value]
    return replacements.get(as_text(value), value)


def _collect(container: Any, texts: dict[str, Any]) -> None:
    """Makes each text a key of `texts`."""
    if isinstance(container, dict):
        texts |= container
        container = container.values()
    for item in container:
        if isinstance(item, str):
            texts[item] = None
        elif isinstance(item, _CONTAINERS):
            _collect(item, texts)
        else:
            texts[as_text(item)] = None
