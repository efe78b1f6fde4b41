"""The command line: it parses arguments, calls `argand.jobs`, and prints."""

from argand.cli.app import main, run

__all__ = ["main", "run"]
