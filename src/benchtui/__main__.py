"""`python -m benchtui`."""

from benchtui.cli.main import main

main()
