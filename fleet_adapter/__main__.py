from fleet_adapter.tools.cli import main

main()
