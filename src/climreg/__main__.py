"""Runs the command as `python -m climreg`."""

from climreg.cli.main import main

if __name__ == "__main__":
    main(prog_name="climreg")
