from total_recall.cli.main import main

main()
