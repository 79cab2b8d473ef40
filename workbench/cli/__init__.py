"""The command line. It parses, calls the API and prints.

The API takes seconds to import, so that waits until a command runs and `--help` stays instant.
"""

import io
import sys

from wastebench.cli.interrupts import stopping_cleanly


def main() -> None:
    with stopping_cleanly():
        from wastebench.cli.commands import app
        from wastebench.datasets.process import claim_process

        claim_process()

        if isinstance(sys.stdout, io.TextIOWrapper):
            # A class name that the terminal's encoding lacks must not end the command.
            sys.stdout.reconfigure(errors="backslashreplace")
        app(prog_name="wastebench")
