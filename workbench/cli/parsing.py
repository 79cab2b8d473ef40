"""From a declaration of options to a command that typer can parse."""

import gc
import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Any, get_args

import typer

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.store import standby
from wastebench.options import Option, declared

_CALLBACKS = ("on_stage", "on_estimate")


@dataclass(frozen=True)
class Argument:
    """What is typed without a flag. `count` is "?" if it is optional, and "*" or "+" for many."""

    metavar: str
    help: str
    count: str = "1"


def build(
    function: str,
    arguments: tuple[Argument, ...],
    group: type | None,
    *,
    around: Callable[..., Any] | None = None,
    after: Callable[[Any], None] | None = None,
    extras: Mapping[str, tuple[Any, Option]] | None = None,
) -> Callable[..., None]:
    """A function for typer that calls the API's `function` and prints its result.

    Args:
        function: Its name in `wastebench.api`.
        arguments: Its positional arguments.
        group: Its options.
        around: Is called in its place, with the API, the arguments and the options.
        after: Is given the result once that is printed.
        extras: Options that only `around` takes.
    """
    options = {**(declared(group) if group else {}), **(extras or {})}

    def command(as_json: bool, **typed: Any) -> None:
        values = [typed.pop(f"argument{at}") for at in range(len(arguments))]
        if arguments and arguments[-1].count in "*+":
            values[-1:] = values[-1] or ()

        def call(api: Any, show: Callable[[object], None]) -> Any:
            given = {name: _read(options[name][1], value) for name, value in typed.items()}
            if around:
                return around(api, *values, **given)
            takes = inspect.signature(getattr(api, function)).parameters
            callbacks = {name: show for name in _CALLBACKS if name in takes}
            return getattr(api, function)(*values, **given, **callbacks)

        result = _print_result(call, as_json)
        if after:
            after(result)

    json = Option("Print one JSON document instead of text.", default=False, flag="--json")
    parameters = [
        *(_argument(f"argument{at}", one) for at, one in enumerate(arguments)),
        *(_option(name, *both) for name, both in {**options, "as_json": (bool, json)}.items()),
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {one.name: one.annotation for one in parameters}
    return command


def flag_of(name: str, option: Option) -> str:
    return option.flag or f"--{name.replace('_', '-')}"


def _argument(name: str, one: Argument) -> inspect.Parameter:
    kind = {"1": str, "?": str | None, "+": list[str], "*": list[str] | None}[one.count]
    default = None if one.count in "?*" else inspect.Parameter.empty
    return _parameter(name, kind, typer.Argument(metavar=one.metavar, help=one.help), default)


def _option(name: str, hint: Any, option: Option) -> inspect.Parameter:
    kinds = get_args(hint) or (hint,)
    kind: Any = next((one for one in (str, bool, int, float) if one in kinds), str)
    if option.typed:
        kind = str if option.typed == "commas" else list[str]
    default = ",".join(option.default) if isinstance(option.default, tuple) else option.default
    parsed = typer.Option(*flag_of(name, option).split(), metavar=option.metavar, help=option.help)
    return _parameter(name, kind | None, parsed, default)


def _parameter(name: str, kind: Any, parsed: object, default: object) -> inspect.Parameter:
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=default, annotation=Annotated[kind, parsed])


def _read(option: Option, value: Any) -> Any:
    if value is None or option.typed in (None, "repeated"):
        return value
    if option.typed == "commas":
        return value.replace("\uff0c", ",").split(",")
    if malformed := [pair for pair in value if "=" not in pair]:
        raise WastebenchError(f"{option.flag} takes KEY=VALUE, not '{malformed[0]}'.")
    return dict(pair.split("=", 1) for pair in value)


def _print_result(call: Callable[[Any, Callable[[object], None]], Any], as_json: bool) -> Any:
    output = sys.stdout
    # Libraries log to standard output, which is for our result alone.
    with redirect_stdout(sys.stderr):
        standby.launch()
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
