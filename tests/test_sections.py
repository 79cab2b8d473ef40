"""The main report's sections."""

import re
import sys

from helpers import write
from wastebench.evaluation.report import sections

NEW_SECTION = """
from wastebench.evaluation.report.document import Table
from wastebench.evaluation.report.sections import section


@section("sizes", "Photo sizes", order=85)
def sizes(content):
    widths = content.tested.groupby("truth")["width"].median()
    yield Table("widths", "Median width", ["Class", "Pixels"], list(widths.items()))
"""


def test_a_new_file_is_a_new_section_at_its_own_place(api, job, tmp_path, monkeypatch):
    def names(report):
        return re.findall(r'<section id="(.*?)"', report.html.read_text("utf-8"))

    before = names(job.report)
    assert before[:3] == ["worst", "close", "confusion"]
    assert before[-2:] == ["quality", "method"]
    folder = write(tmp_path / "more/sizes.py", NEW_SECTION).parent
    monkeypatch.setattr(sections, "__path__", [*sections.__path__, str(folder)])
    try:
        report = api.report(job.dataset, out=tmp_path / "report")
    finally:
        del sections._SECTIONS["sizes"], sys.modules[f"{sections.__name__}.sizes"]
    at = before.index("confidence")
    assert names(report) == [*before[:at], "sizes", *before[at:]]
    assert "## Photo sizes" in report.markdown.read_text("utf-8")
    assert "glass,384" in (report.files / "widths.csv").read_text("utf-8")


def test_markdown_names_no_photo(job):
    markdown = job.report.markdown.read_text("utf-8")
    assert ".jpg" in job.report.html.read_text("utf-8")
    assert ".jpg" not in markdown
    assert "A close look" not in markdown
