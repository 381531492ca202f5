from zonek.cli import main

main()
