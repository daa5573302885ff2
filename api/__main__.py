from macgraph.cli.main import main

main()
