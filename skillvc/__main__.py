"""`python -m skillvc`."""

from skillvc.cli.main import main

main()
