from total_recall.launcher import main

main()
