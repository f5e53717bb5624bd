from diastrata.cli import main

main()
