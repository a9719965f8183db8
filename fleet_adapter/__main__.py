from fleet_adapter.cli import main

main()
