"""Write the two reference pages from the code: python docs/generate.py"""

import dataclasses
import inspect
import re
import typing
from pathlib import Path

import typer.main

from wastebench import api
from wastebench.cli.commands import app

MARK = "<!-- Generated from the code by docs/generate.py. Do not edit. -->"


def commands_page() -> str:
    commands = typer.main.get_command(app).commands
    lines = [MARK, "# Commands", ""]
    lines += [
        "Every command also takes `--json` and `--help`. See [how they behave](usage.md).",
        "",
    ]
    lines += _table(
        ["Command", "What it does"],
        [[f"[`{name}`](#{name})", command.help] for name, command in commands.items()],
    )
    for name, command in commands.items():
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        options = [one for one in command.params if one not in arguments and one.name != "as_json"]
        usage = " ".join(["wastebench", name, *map(_argument, arguments)])
        lines += [
            f"## {name}",
            "",
            command.help,
            "",
            f"`{usage}{' [OPTIONS]' * bool(options)}`",
            "",
        ]
        rows = [[f"`{one.metavar}`", one.help] for one in arguments]
        rows += [[f"`{_spelling(one)}`", _with_default(one)] for one in options]
        lines += _table(["Argument or option", "Meaning"], rows) if rows else []
    return "\n".join(lines)


def api_page() -> str:
    lines = [MARK, "# Python API", "", "```python", "from wastebench import api", "```", ""]
    lines += [inspect.getdoc(api).partition("\n\n")[2], ""]
    for name in api.__all__:
        function = getattr(api, name)
        about, arguments, returns = _sections(inspect.getdoc(function))
        signature = inspect.signature(function)
        bare = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
        lines += [f"## {name}", "", f"`api.{name}{inspect.Signature(bare)}`", "", about, ""]
        rows = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", arguments, re.MULTILINE)
        if rows:
            lines += _table(["Parameter", "Meaning"], [[f"`{key}`", text] for key, text in rows])
        lines += [f"Returns: {' '.join(returns.split())}{_fields(signature.return_annotation)}", ""]
    return "\n".join(lines)


def _argument(argument) -> str:
    text = argument.metavar + "..." * (argument.nargs < 0)
    return text if argument.required else f"[{text}]"


def _spelling(option) -> str:
    if option.is_flag:
        return option.secondary_opts[0] if option.default else option.opts[0]
    return f"{option.opts[0]} {option.metavar or option.name.upper()}"


def _with_default(option) -> str:
    if option.is_flag:
        return (
            f"Do not {option.help[0].lower()}{option.help[1:]}" if option.default else option.help
        )
    repeat = " It can be repeated." * option.multiple
    return option.help + repeat + ("" if option.default is None else f" Default: {option.default}.")


def _sections(docstring: str) -> tuple[str, str, str]:
    rest, _, returns = docstring.partition("\n\nReturns:")
    about, _, arguments = rest.partition("\n\nArgs:")
    return about, arguments, returns


def _fields(result) -> str:
    result = next(iter(typing.get_args(result)), result)
    if not dataclasses.is_dataclass(result):
        return ""
    names = ", ".join(f"`{field.name}`" for field in dataclasses.fields(result) if field.repr)
    return f" The fields of `{result.__name__}` are {names}."


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    def line(cells: list[str]) -> str:
        return (
            "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"
        )

    return [line(header), "|---" * len(header) + "|", *map(line, rows), ""]


PAGES = {"commands.md": commands_page, "api.md": api_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), encoding="utf-8")
