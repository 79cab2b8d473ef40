"""Nothing is written over a source, or over a file that wastebench did not write."""

import pandas as pd
import pytest

from helpers import write
from wastebench import WastebenchError
from wastebench.evaluation.report.document import Document, Table
from wastebench.evaluation.report.files import Destination, write_document


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_files_beside_a_list_are_left_alone(api, source, name):
    listed = write(source / "labels.csv", "path,label\nglass/glass1.jpg,glass\n")
    sibling = write(source / "test.csv", "path,label\nglass/glass2.jpg,glass\n")
    api.ingest(listed, name=name)
    before = contents(source)
    for target in (source / "glass/glass1.jpg", sibling, listed):
        with pytest.raises(WastebenchError, match=r"would be replaced|inside the source"):
            api.export(name, target, format="csv")
    with pytest.raises(WastebenchError, match="inside the source"):
        api.export(name, source / "glass/exported")
    assert contents(source) == before
    api.export(name, source / "table.csv")


def test_links_lead_into_no_source(api, job, drawn, source, name, tmp_path):
    (source / "glass").rename(tmp_path / "elsewhere")
    (source / "glass").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "shortcut").symlink_to(source)
    (tmp_path / "link.csv").symlink_to(source / "metal/metal1.jpg")
    api.ingest(source, name=name)
    places = ["source/glass/out", "elsewhere/out", "shortcut/glass/t.csv", "link.csv"]
    for target in (*(tmp_path / place for place in places), drawn.folder / "out"):
        with pytest.raises(WastebenchError, match="inside the source"):
            api.export(name, target)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_an_export_replaces_only_an_earlier_export(api, job, tmp_path, ending):
    path = api.export(job.dataset, tmp_path / f"table.{ending}").path
    api.export(job.dataset, path)
    from_elsewhere = write(tmp_path / f"theirs.{ending}", path.read_bytes())
    api.export(job.dataset, from_elsewhere)
    edited = getattr(pd, f"read_{ending}")(path).assign(decision="keep")
    for target in (path, tmp_path / f"new.{ending}"):
        getattr(edited, f"to_{ending}")(target, index=False)
        with pytest.raises(WastebenchError, match="would be replaced"):
            api.export(job.dataset, target)
    with pytest.raises(WastebenchError, match="would be replaced"):
        api.export(job.dataset, write(tmp_path / "model.onnx", "someone's own"))


def test_answers_never_go_into_a_users_own_flat_dataset(api, job, source, name):
    api.ingest(source / "glass", name=name, format="flat")
    with pytest.raises(WastebenchError, match="source of its own"):
        api.predict(job.dataset, source / "metal", into=name)


def test_a_second_report_leaves_no_stale_file_and_figures_stay_numbers(tmp_path):
    def report(table):
        rows = [["-x", "-11.0", "-3.0 to +1.0"]]
        blocks = [Table(table, "Title", ["Class", "Change", "Interval"], rows)]
        return write_document(Document("", "", blocks, []), {}, Destination(tmp_path, "report"))

    files = report("first").files
    write(files / "notes.md", "mine")
    report("second")
    assert {path.stem for path in files.iterdir()} == {"second", "notes"}
    row = (files / "second.csv").read_text(encoding="utf-8-sig").splitlines()[1]
    assert row == "'-x,-11.0,\N{MINUS SIGN}3.0 to +1.0"
    write(files / "second.csv", "edited")
    with pytest.raises(WastebenchError, match="has been edited"):
        report("second")
