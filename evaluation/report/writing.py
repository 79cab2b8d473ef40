"""Writing one run's report."""

import json
from pathlib import Path

from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Written, write_all
from wastebench.evaluation.report.findings import examples
from wastebench.evaluation.report.galleries import galleries
from wastebench.evaluation.report.rendering import render

STEM = "report"


def write_report(content: Content, folder: Path) -> Written:
    values = {"content": content, "result": content.evaluation, "run": content.run}
    photos = {
        "galleries": galleries(content.tested, content.run.classes),
        "examples": examples(content.items),
    }
    texts = (
        render("report.html.j2", **values, **photos),
        json.dumps(content.as_json(), indent=1, ensure_ascii=False, allow_nan=False),
        render("report.md.j2", **values, stem=STEM),
    )
    return write_all(texts, content.exported, folder, STEM)
