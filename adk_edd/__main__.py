from adk_edd.cli import main

main(prog_name="adk-edd")
