from wastebench.cli import main

main()
