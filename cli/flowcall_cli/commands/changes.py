from flowcall_cli.arguments import AsJson, Limit, Since, Until
from flowcall_cli.terminal import print_json, say


def command(
    since: Since = None, until: Until = None, limit: Limit = 30, as_json: AsJson = False
) -> None:
    """List who changed what, and when."""
    from flowcall_cli.api_client import connect
    from flowcall_cli.times import describe_period, parse_period
    from flowcall_cli.views.changes import print_changes

    start, end = parse_period(since, until)
    with connect() as api:
        page = api.pages("/v1/changes", "changes", {"since": start, "until": end}, limit)
    if as_json:
        print_json(page)
    elif page["changes"]:
        print_changes(page["changes"])
        if page["next"]:
            say(f"These are the latest {limit}. For more, raise --limit or set --until.", "dim")
    else:
        say(f"No changes {describe_period(start, end)}.")
