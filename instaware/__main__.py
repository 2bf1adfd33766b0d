from instaware.cli.main import main

main()
