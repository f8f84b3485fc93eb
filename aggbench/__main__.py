from aggbench.cli.app import main

main()
