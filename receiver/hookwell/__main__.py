from hookwell.cli import main

main()
