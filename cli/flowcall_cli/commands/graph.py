from flowcall_cli.arguments import FlowFile


def command(file: FlowFile) -> None:
    """Print a flow as a Mermaid diagram."""
    from flowcall_cli.project.flow_file import open_flow
    from flowcall_engine.graph import mermaid

    print(mermaid(open_flow(file)), end="")
