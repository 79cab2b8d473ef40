"""Filling templates, and writing the result without replacing anyone's own files."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.home import replacing
from wastebench.evaluation.report.wording import interval, percent

MADE_BY = "wastebench"


def check_folder(folder: Path, files: Sequence[str]) -> None:
    """Refuse a folder where writing would replace something other than an earlier report."""
    if folder.exists() and not folder.is_dir():
        raise WastebenchError(f"{folder} is a file. Give a folder for the report.")
    for path in (folder / name for name in files):
        if path.exists() and MADE_BY.encode() not in path.read_bytes()[:400]:
            raise WastebenchError(
                f"{path} is not a wastebench report, and would be replaced. Choose another --out."
            )


def render(template: str, **values: Any) -> str:
    """Every value stays text, in HTML and in Markdown."""
    return _templates(".html" in template).get_template(template).render(values)


def write_texts(folder: Path, texts: Mapping[str, str]) -> list[Path]:
    for name, text in texts.items():
        with replacing(folder / name) as draft:
            draft.write_text(text + "\n", encoding="utf-8")
    return [folder / name for name in texts]


@cache
def _templates(is_html: bool) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        autoescape=is_html,
        finalize=None if is_html else _as_markdown_text,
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
