"""Results in a notebook: DataFrames, displays, and the example in a real kernel."""

import re
from pathlib import Path
from urllib.request import urlopen

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbclient import NotebookClient

from helpers import draw_into
from wastebench import WastebenchError

EXAMPLE = Path(__file__).parents[1] / "examples/crawl-to-report.ipynb"


def shown(result):
    return BeautifulSoup(result._repr_html_(), "html.parser").div


def test_items_has_a_row_for_each_item_with_the_runs_answers(api, job):
    items = api.items(job.dataset)
    tested = items[items["role_probe"] == "test"]
    assert len(items) == api.describe_dataset(job.dataset).items and items.index.is_unique
    assert (tested["pred_probe"] == tested["label"]).mean() == job.evaluation.accuracy
    assert items["width"].dtype.kind == "i" and items["label_score"].dtype.kind == "f"


def test_tables_convert_with_their_figures_as_numbers(api, job, drawn):
    result = job.evaluation
    classes, matrix = result.to_frame(), api.to_frame(job, "evaluation.confusion")
    assert classes["recall_interval_low"].tolist() == [
        c.recall_interval[0] for c in result.per_class
    ]
    assert (matrix.to_numpy().tolist(), list(matrix)) == (result.confusion, result.classes)
    assert result.to_frame("summary").at[0, "accuracy"] == result.accuracy
    assert job.split.to_frame().sum().to_dict() == job.split.counts
    answers = api.predict(job.dataset, drawn.folder / "metal/metal5.jpg")
    assert answers.to_frame()["label"].tolist() == [answers[0].label]
    assert shown(answers).img["src"].startswith("data:image/jpeg")
    with pytest.raises(WastebenchError, match=r"choose from .*per_class"):
        result.to_frame("classes")


def test_a_job_shows_its_figure_with_its_interval_and_a_plot(job):
    page = shown(job)
    assert re.search(r"Accuracy [\d.]+% \(95% interval .* on \d+ test items", page.text)
    assert "largest class" in page.text and page.select_one("img.plot")


def test_a_users_text_stays_text_and_a_display_outlives_its_dataset(api, name, tmp_path):
    draw_into(tmp_path, "glass", [1], "<img src=x onerror=alert(1)>")
    api.ingest(tmp_path, name=name, format="folders")
    card = api.card(name)
    assert "<img src=x" in shown(card).text and len(shown(card).select("img")) == 1
    api.delete(name)
    assert shown(card).table and not shown(card).img


def test_the_example_runs_with_bars_photos_and_the_app(api, drawn, tmp_path, monkeypatch):
    # FiftyOne notes here that this process is no notebook, and the kernel would inherit that.
    monkeypatch.delenv("FIFTYONE_CONTEXT", raising=False)
    notebook, updates, pages = nbformat.read(EXAMPLE, 4), [], []

    class Client(NotebookClient):
        def process_message(self, message, cell, index):
            html = message["content"].get("data", {}).get("text/html", "")
            updates.append(html)
            if frame := re.search(r'<iframe[^>]*src="(http://127\.0\.0\.1:[^"]+)"', html):
                with urlopen(frame[1]) as page:
                    pages.append(page.read())
            return super().process_message(message, cell, index)

    Client(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    api.delete("my-crawl")
    outputs = {cell.source: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}

    def html(call):
        (found,) = [outputs[source] for source in outputs if f"api.{call}(" in source]
        return "".join(one.get("data", {}).get("text/html", "") for one in found)

    assert any("Reading images <progress" in update for update in updates)
    assert "<progress" not in html("ingest") and b"FiftyOne" in pages[0]
    assert all("data:image/jpeg" in html(call) for call in ("audit", "card", "evaluate"))
    assert all("data:image/svg" in html(call) for call in ("evaluate", "report"))
    printed = [one.text for cell in outputs.values() for one in cell if "text" in one]
    # Hugging Face's own bars, for downloads, ask for ipywidgets.
    assert [text for text in printed if "TqdmWarning" not in text] == []
    assert (tmp_path / "report/report.html").exists()
