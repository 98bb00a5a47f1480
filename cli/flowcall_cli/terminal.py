"""Writing to the terminal. Whatever a function or a file says is shown, never obeyed."""

import json
import re
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

# Control characters but tab and newline, what breaks or reorders a line, and half an emoji.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """The text with each character that a terminal would act on written as its JSON escape."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def plain(text: str, style: str = "") -> "Text":
    """Others' text, ready for rich: no markup is read in it."""
    from rich.text import Text

    return Text(printable(text), style)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def console() -> "Console":
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(line: str, style: str = "") -> None:
    """One line, whatever it holds."""
    console().print(plain(one_line(line), style))


def print_error(message: str) -> None:
    print(f"flowcall: {one_line(message)}", file=sys.stderr)


def print_json(value: Any) -> None:
    """One line of ASCII, flushed: safe in any terminal and under any way of splitting lines."""
    print(json.dumps(value, separators=(",", ":")), flush=True)
