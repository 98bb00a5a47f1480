from datetime import datetime
from typing import TYPE_CHECKING, Any

from flowcall_cli.arguments import AsJson
from flowcall_cli.job_filters import Filters, with_filters
from flowcall_cli.terminal import print_json, say

if TYPE_CHECKING:
    from flowcall_cli.api_client import Api

_BUCKETS = 8
_CHANGES_WITHIN = 8
_CHANGES_BEFORE = 5


@with_filters()
def command(filters: Filters, as_json: AsJson = False) -> None:
    """Count jobs by upstream, function and error, with what changed. Default: the last hour.

    Test runs are left out unless --tests is given.
    """
    from flowcall.store.overview import Overview
    from flowcall.store.record_models import JobSummary, Summary
    from flowcall_cli.api_client import connect
    from flowcall_cli.summary_view import print_latest_failure, print_queues, print_summary
    from flowcall_cli.times import describe_period, parse_period

    is_narrow = filters.until or filters.conversation or filters.tag
    since, until = parse_period(filters.since or (None if is_narrow else "1h"), filters.until)
    query = {**filters.query(), "since": since, "until": until}
    with connect() as api:
        is_author = api.get("/v1/me")["role"] == "author"  # who sees only test runs
        if filters.tests is None and not is_author:
            query["test"] = False
        answer = api.get("/v1/jobs/summary", {**query, "buckets": _BUCKETS})
        if as_json:
            print_json(answer)
            return
        summary = Summary.model_validate(answer)
        print_summary(summary, filters.noun, describe_period(since, until))
        _print_changes(api, since, until)
        if not is_author:
            print()
            print_queues(Overview.model_validate(api.get("/v1/queues")).queues)
        if summary.errors:
            for job in api.pages("/v1/jobs", "jobs", {**query, "status": "error"}, 1)["jobs"]:
                print_latest_failure(JobSummary.model_validate(job))


def _print_changes(api: "Api", since: datetime | None, until: datetime | None) -> None:
    """With the last few before the period, since a cause comes before its failures."""
    from flowcall_cli.change_view import print_changes

    def latest(limit: int, **period: Any) -> dict[str, Any]:
        return api.pages("/v1/changes", "changes", period, limit)

    within = latest(_CHANGES_WITHIN, since=since, until=until)
    before = latest(_CHANGES_BEFORE, until=since)["changes"] if since else []
    changes = {change["id"]: change for change in (*within["changes"], *before)}
    print()
    if changes:
        print_changes(list(changes.values()))
    else:
        say("Nothing in the change log.")
    if within["next"]:
        say("Some changes of this period are left out: see `flowcall changes`.", "yellow")
