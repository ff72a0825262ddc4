"""`python -m pa_cli`, for a Ray job, whose copy of arcloop is not installed."""

from pa_cli.entry_point import main

main()
