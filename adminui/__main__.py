from adminui.cli import main

main()
