"""The `flowcall` command, one module per subcommand."""
