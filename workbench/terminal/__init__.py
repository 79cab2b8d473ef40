"""Results as text for people, or as JSON for programs."""

import dataclasses
import json
from typing import Any, TextIO

from rich.text import Text

from wastebench.datasets import progress
from wastebench.terminal import data, lists, models, picking, studies, tuning  # noqa: F401  (They add to `describe`.)
from wastebench.terminal.printer import Printer, as_text, describe


class Terminal:
    def __init__(self, output: TextIO, *, as_json: bool) -> None:
        self._output = output
        self._as_json = as_json
        self._printer = Printer(output)

    def show(self, result: object) -> None:
        if self._as_json:
            self._print_json(result)
        else:
            describe(result, self._printer)

    def show_stage(self, result: object) -> None:
        if not self._as_json:
            describe(result, self._printer)

    def show_error(self, error: Exception) -> None:
        progress.console.print(Text.assemble(("Error: ", "bold red"), as_text(error)))
        if self._as_json:
            self._print_json({"error": str(error)})

    def _print_json(self, result: object) -> None:
        def plain(value: Any) -> object:
            if not dataclasses.is_dataclass(value):
                return str(value)
            shown = (field.name for field in dataclasses.fields(value) if field.repr)
            return {name: getattr(value, name) for name in shown}

        print(json.dumps(result, default=plain, allow_nan=False), file=self._output, flush=True)
