from benchreport.cli import main

main()
