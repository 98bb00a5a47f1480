"""Walks the index of job records from the newest down, a millisecond or two of Redis at a time."""

from typing import NamedTuple

import redis.asyncio

from flowcall.contract.json_text import write_json
from flowcall.contract.limits import KB
from flowcall.store.record_models import JobFilter
from flowcall.store.record_rows import Selector
from flowcall.store.record_writer import TEXT_GOES_ON, fold
from flowcall.store.script import Script
from flowcall.store.stamps import END_OF_TIME, to_stamp

_SCAN = Script("scan_records")
_FIRST_STEP_BYTES = 32 * KB
_STEP_BYTES = 512 * KB
_STAMP_DIGITS = 16


class Block(NamedTuple):
    name: str
    rows: list[str]
    """Those that match, oldest first."""
    unsure: set[str]
    """The stamps of rows that match only if the text is further on in their logs."""


def records_key(name: str) -> str:
    return f"flowcall:records:1:{name}"


def stamp_of(row: str) -> str:
    return row[:_STAMP_DIGITS]


class ShelfScan:
    """`frontier` is the stamp from which up every row has been seen, and 0 at the end."""

    def __init__(
        self,
        connection: redis.asyncio.Redis,
        shelf: str,
        wanted: JobFilter,
        *,
        since: int = 0,
        before: int = END_OF_TIME,
        expired_too: bool = False,
    ) -> None:
        self._redis = connection
        self._selector = Selector(wanted)
        self._text = fold(wanted.text or "").encode(errors="replace")
        self._since = max(since, to_stamp(wanted.since) if wanted.since else 0)
        self._before = min(before, to_stamp(wanted.until) if wanted.until else END_OF_TIME)
        self._arguments: dict[str, str | bytes | int | None] = {
            "shelf": shelf,
            "needles": write_json(self._selector.needles),
            "text": self._text or None,
            "since": self._since,
            "expired_too": 1 if expired_too else None,
        }
        self.frontier = self._before
        self.bytes_read = 0

    async def step(self) -> list[Block]:
        frontier, read, found = await _SCAN.run(
            self._redis,
            before=self.frontier,
            bytes=_STEP_BYTES if self.bytes_read else _FIRST_STEP_BYTES,
            **self._arguments,
        )
        self.frontier = int(frontier)
        self.bytes_read += read
        blocks = (self._select(name.decode(), rows.decode(), text) for name, rows, text in found)
        return [block for block in blocks if block.rows]

    def _select(self, name: str, lines: str, text: bytes) -> Block:
        rows, unsure = self._selector.select(lines), set()
        since, before = self._since, self._before
        if rows and not (since <= int(stamp_of(rows[0])) and int(stamp_of(rows[-1])) < before):
            rows = [row for row in rows if since <= int(stamp_of(row)) < before]
        if rows and self._text:
            wanted, sure = self._text.decode(), set()
            for line in text.decode().split("\n"):
                if line.find(wanted, _STAMP_DIGITS) >= 0:
                    sure.add(line[:_STAMP_DIGITS])
                elif line.endswith(TEXT_GOES_ON):
                    unsure.add(line[:_STAMP_DIGITS])
            sure |= unsure
            rows = [row for row in rows if row[:_STAMP_DIGITS] in sure]
        return Block(name, rows, unsure)


def scan_shelves(
    connection: redis.asyncio.Redis, wanted: JobFilter, *, since: int = 0, before: int = END_OF_TIME
) -> list[ShelfScan]:
    """A scan of each shelf on which a match can lie."""
    failed = wanted.status == "error" or wanted.code is not None
    shelves = []
    if not wanted.test and wanted.status in (None, "error"):
        shelves.append("errors")
    if not (failed and wanted.test is False):
        shelves.append("others")
    return [ShelfScan(connection, shelf, wanted, since=since, before=before) for shelf in shelves]
