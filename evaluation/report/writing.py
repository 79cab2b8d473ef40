"""Rendering a report's three files."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.home import replacing
from wastebench.evaluation.report.content import MADE_BY, Content
from wastebench.evaluation.report.findings import examples
from wastebench.evaluation.report.galleries import galleries
from wastebench.evaluation.report.wording import duration, interval, p_value, percent
from wastebench.evaluation.report.workings import show
from wastebench.evaluation.statistics import LEVEL

FILES = ("report.html", "report.json", "report.md")


def check_folder(folder: Path, files: Sequence[str]) -> None:
    """Refuse a folder where writing would replace something other than an earlier report."""
    if folder.exists() and not folder.is_dir():
        raise WastebenchError(f"{folder} is a file. Give a folder for the report.")
    for path in (folder / name for name in files):
        if path.exists() and MADE_BY.encode() not in path.name.encode() + path.read_bytes()[:400]:
            raise WastebenchError(
                f"{path} is not a wastebench report, and would be replaced. Choose another --out."
            )


def write_report(content: Content, folder: Path) -> list[Path]:
    """The paths of the HTML, JSON and Markdown files."""
    values = {"content": content, "result": content.evaluation, "run": content.run}
    answered = content.items.assign(predicted=content.predicted["predicted"])
    texts = (
        render(
            "report.html.j2",
            **values,
            galleries=galleries(content.tested, content.run.classes),
            examples=examples(content.items),
            workings=show(content.exhibits, answered, content.run.label_column),
        ),
        json.dumps(content.as_json(), indent=1, ensure_ascii=False, allow_nan=False),
        render("report.md.j2", **values),
    )
    return write_texts(folder, dict(zip(FILES, texts, strict=True)))


def render(template: str, **values: Any) -> str:
    """Every value stays text, in HTML and in Markdown."""
    escaping = {"autoescape": True} if ".html" in template else {"finalize": _as_markdown_text}
    return _templates(**escaping).get_template(template).render(values)


def write_texts(folder: Path, texts: Mapping[str, str]) -> list[Path]:
    for name, text in texts.items():
        with replacing(folder / name) as draft:
            draft.write_text(text + "\n", encoding="utf-8")
    return [folder / name for name in texts]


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
        "duration": duration,
        "p_value": p_value,
        "number": "{:,}".format,
    }
    environment.globals["LEVEL"] = LEVEL
    environment.policies["json.dumps_kwargs"] = {"default": vars, "separators": (",", ":")}
    return environment


def _as_markdown_text(value: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(str(value).splitlines()))
