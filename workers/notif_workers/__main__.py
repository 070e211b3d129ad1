from notif_workers.cli import main

main()
