from hullsight.cli.app import main

main()
