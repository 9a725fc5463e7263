"""Runs the command as `python -m climreg`."""

from climreg.cli.main import start

if __name__ == "__main__":
    start()
