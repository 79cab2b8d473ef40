"""Rendering a report's three files."""

import json
import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.home import replacing
from wastebench.evaluation.report.content import MADE_BY, Content
from wastebench.evaluation.report.findings import examples
from wastebench.evaluation.report.galleries import galleries
from wastebench.evaluation.report.wording import interval, percent

_FILES = ("report.html", "report.json", "report.md")


def check_folder(folder: Path) -> None:
    """Refuse a folder where writing would replace something other than an earlier report."""
    if folder.exists() and not folder.is_dir():
        raise WastebenchError(f"{folder} is a file. Give a folder for the report.")
    for path in (folder / name for name in _FILES):
        if path.exists() and MADE_BY.encode() not in path.read_bytes()[:400]:
            raise WastebenchError(
                f"{path} is not a wastebench report, and would be replaced. Choose another --out."
            )


def write_report(content: Content, folder: Path) -> tuple[Path, Path, Path]:
    """The paths of the HTML, JSON and Markdown files."""
    values = {"content": content, "result": content.evaluation, "run": content.run}
    cells = galleries(content.tested, content.run.classes)
    texts = (
        _templates(autoescape=True)
        .get_template("report.html.j2")
        .render(values, galleries=cells, examples=examples(content.items)),
        json.dumps(content.as_json(), indent=1, ensure_ascii=False, allow_nan=False),
        _templates(finalize=_as_markdown_text).get_template("report.md.j2").render(values),
    )
    html, figures, markdown = paths = [folder / name for name in _FILES]
    for path, text in zip(paths, texts, strict=True):
        with replacing(path) as draft:
            draft.write_text(text + "\n", encoding="utf-8")
    return html, figures, markdown


def _templates(**escaping: object) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        **escaping,  # type: ignore[arg-type]
    )
    environment.filters |= {
        "percent": percent,
        "interval": interval,
        "counted": counted,
        "number": "{:,}".format,
    }
    environment.policies["json.dumps_kwargs"] = {"default": vars, "separators": (",", ":")}
    return environment


def _as_markdown_text(value: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(str(value).splitlines()))
