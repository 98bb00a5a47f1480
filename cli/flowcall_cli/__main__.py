from flowcall_cli.main import main

main()
