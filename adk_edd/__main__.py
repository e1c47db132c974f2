"""Makes `python -m adk_edd` run the command line."""

from adk_edd.cli import main

main(prog_name="adk-edd")
