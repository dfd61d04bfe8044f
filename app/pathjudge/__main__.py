from pathjudge.cli.main import main

main()
