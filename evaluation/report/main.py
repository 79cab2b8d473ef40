"""The main report: the evaluation of one run."""

from dataclasses import asdict

from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Document
from wastebench.evaluation.report.files import Destination, Written, write_document
from wastebench.evaluation.report.sections import build_sections
from wastebench.evaluation.report.sections.summary import headlines, lead

STEM = "report"


def write_report(content: Content, place: Destination) -> Written:
    result = content.evaluation
    document = Document(
        f"Evaluation of run {result.run}",
        result.dataset,
        list(lead(content)),
        build_sections(content),
        headlines(content),
    )
    figures = {
        **asdict(result),
        "data": content.data,
        "training": asdict(content.run),
        "fits": list(map(asdict, content.histories)),
    }
    return write_document(document, figures, place)
