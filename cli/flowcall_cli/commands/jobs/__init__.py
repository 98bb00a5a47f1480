import typer

from flowcall_cli.commands.jobs import listing, replay, show, summary, tail

command = typer.Typer(help="Find, follow and replay the records of calls.", no_args_is_help=True)
command.command("summary")(summary.command)
command.command("list")(listing.command)
command.command("show")(show.command)
command.command("tail")(tail.command)
command.command("replay")(replay.command)
