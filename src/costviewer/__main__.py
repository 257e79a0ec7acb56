from costviewer.cli import main

main()
