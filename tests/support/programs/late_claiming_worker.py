"""A worker that sends no claim until its call's head start has run as far as it can.

python -m tests.support.programs.late_claiming_worker FILE

The claim of a call whose id starts with `held` also waits for the file. Only one whose id starts
with `held-too-long` counts as slow.
"""

import math
import sys
from pathlib import Path

import structlog

from flowcall.logs import configure_logging
from flowcall.settings import load_settings
from flowcall.store.calls.claims import CallStore
from flowcall.worker import head_start
from flowcall.worker.worker import run_worker
from tests.support.waiting import until

release = Path(sys.argv[1])
begin, claim = head_start.HeadStart.__init__, CallStore.claim
usual_lead = head_start._LONGEST_LEAD_SECONDS
begun = {}


def note_beginning(self, attempt, see_through):
    begin(self, attempt, see_through)
    begun[attempt.lease.token] = attempt.claimed


async def claim_late(self, lease, *more):
    if claimed := begun.pop(lease.token, None):
        await until(lambda: claimed._waiters)
        structlog.get_logger().info("head start", id=lease.call_id)
    if lease.call_id.startswith("held"):
        await until(release.exists)
    is_slow = lease.call_id.startswith("held-too-long")
    head_start._LONGEST_LEAD_SECONDS = usual_lead if is_slow else math.inf
    return await claim(self, lease, *more)


head_start.HeadStart.__init__, CallStore.claim = note_beginning, claim_late
settings = load_settings()
configure_logging(settings)
run_worker(settings)
