"""A document as HTML, Markdown or LaTeX. In each, a user's text stays text."""

import re
from collections.abc import Sequence
from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from wastebench.evaluation.formats import percent
from wastebench.evaluation.report.document import (
    Block,
    Document,
    Facts,
    Figure,
    Photos,
    Table,
    Text,
)

MADE_BY = "wastebench"
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "×": r"$\times$",
    "±": r"$\pm$",
    "→": r"$\rightarrow$",
    "–": "--",
} | {mark: f"\\{mark}" for mark in "&%$#_{}"}

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    autoescape=True,
)
_TEMPLATES.filters["percent"] = percent
_TEMPLATES.policies["json.dumps_kwargs"] = {"default": vars, "separators": (",", ":")}


def as_html(document: Document) -> str:
    return _TEMPLATES.get_template("page.html.j2").render(document=document)


def html_blocks(blocks: Sequence[Block]) -> str:
    """Some blocks with no page around them, and no style."""
    macros = _TEMPLATES.get_template("blocks.html.j2").module
    return "".join(getattr(macros, block.kind)(block, "") for block in blocks)


def as_markdown(document: Document, files: str) -> str:
    """`files` is the folder that holds the figures, relative to the Markdown file."""
    parts = [
        _front_matter(document),
        f"<!-- Made by {MADE_BY} -->\n# {_escape(document.title)}: {_escape(document.kicker)}",
        "\n".join(_item(f"{one.value} {one.label}", one.detail) for one in document.headlines),
        *(_markdown_block(block, files) for block in document.lead),
    ]
    for section in document.sections:
        blocks = [_markdown_block(block, files, section.title) for block in section.blocks]
        if any(blocks):
            parts += [f"## {_escape(section.title)}", *blocks]
    return _paragraphs(*parts)


def markdown_table(table: Table, heading: str = "") -> str:
    """With its title, unless that is the `heading` above it."""
    rule = ["---" if at < table.left else "--:" for at in range(len(table.header))]
    lines = [f"| {' | '.join(map(_escape, row))} |" for row in (table.header, rule, *table.rows)]
    title = "" if table.title == heading else f"**{_escape(table.title)}**"
    return _paragraphs(title, "\n".join(lines), _escape(table.note))


def latex_table(table: Table) -> str:
    def text(value: object) -> str:
        return " ".join(str(value).split()).translate(str.maketrans(_LATEX))

    def line(cells: Sequence[object]) -> str:
        return " & ".join(map(text, cells)) + r" \\"

    columns = "l" * table.left + "r" * (len(table.header) - table.left)
    return "\n".join(
        [
            rf"% Made by {MADE_BY}. It needs \usepackage{{booktabs}}.",
            r"\begin{table}\centering",
            rf"\caption{{{text(table.title)}}}",
            rf"\begin{{tabular}}{{{columns}}}\toprule",
            line(table.header) + r" \midrule",
            *map(line, table.rows),
            r"\bottomrule\end{tabular}\end{table}",
        ]
    )


def _front_matter(document: Document) -> str:
    if not document.metadata:
        return ""
    metadata = yaml.safe_dump(dict(document.metadata), allow_unicode=True, sort_keys=False)
    return f"---\n# Made by {MADE_BY}\n{metadata}---"


def _markdown_block(block: Block, files: str, heading: str = "") -> str:
    match block:
        case Text(text, style) if style != "hint":
            return {"note": "> ", "code": "Command: "}.get(style, "") + _escape(text)
        case Facts(values):
            return "\n".join(_item(name, value) for name, value in values.items())
        case Photos(title, note):
            return _item(title, note)
        case Table():
            return markdown_table(block, heading)
        case Figure(name, _, note):
            return _paragraphs(f"![{_escape(name)}]({files}/{name}.svg)", _escape(note))
    return ""


def _item(name: str, value: str) -> str:
    return f"- **{_escape(name)}**: {_escape(value)}"


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _escape(value: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(str(value).splitlines()))
