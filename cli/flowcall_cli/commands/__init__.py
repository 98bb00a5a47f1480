"""One module per subcommand. Each has `command`: a function, or a Typer of subcommands.

Every start of the program imports them all, so each imports what is slow inside its function.
"""
