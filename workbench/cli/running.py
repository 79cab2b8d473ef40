"""What every command does: call the API and print the result."""

import gc
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any

import typer

from wastebench.datasets.errors import WastebenchError


def command(as_json: bool, call: Callable[[Any, Callable[[object], None]], Any]) -> Any:
    """Run `call` with the API and a way to show a stage's result, then print what it returns."""
    output = sys.stdout
    # Libraries log to standard output, which is for our result alone.
    with redirect_stdout(sys.stderr):
        # The libraries make millions of lasting objects as they load, which need no collecting.
        gc.disable()
        from wastebench.terminal import Terminal

        gc.freeze()
        gc.enable()
        terminal = Terminal(output, as_json=as_json)
        try:
            result = call(import_module("wastebench.api"), terminal.show_stage)
        except (WastebenchError, OSError) as error:
            terminal.show_error(error)
            raise typer.Exit(1) from error
        terminal.show(result)
        gc.freeze()
        return result
