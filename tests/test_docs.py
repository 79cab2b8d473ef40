"""The manual's examples run, its links lead somewhere, and its references match the code.

A page's blocks run in order, on a dataset "mine" of their own. One whose fence names a file is
written there. One that is marked `parse-only` would take minutes or need a download.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from string import digits

import fiftyone as fo
import pandas as pd
import pytest
import typer.main

from helpers import MATERIALS, draw_into
from wastebench.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))
COMMANDS = typer.main.get_command(app).commands


def blocks(page):
    found = re.findall(r"^```(\w+) ?(.*)\n((?s:.*?))^```", page.read_text("utf-8"), re.MULTILINE)
    return [(language, note, text) for language, note, text in found if language != "text"]


def command_lines(text):
    lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["wastebench"]]


def follow(page):
    for language, note, text in blocks(page):
        if "." in note:
            Path(note).parent.mkdir(parents=True, exist_ok=True)
            Path(note).write_text(text, "utf-8")
        elif language == "python" and not note:
            exec(text, {})
        elif language == "sh" and not note:
            for words in command_lines(text):
                # The App would serve until it is interrupted.
                assert words[0] == "browse" or not app(words, standalone_mode=False), words
                if words[0] == "pick" and "--out" in words:
                    fill_in(Path(words[words.index("--out") + 1]))


def fill_in(sheet):
    """Label the photos of `line`, as the reader is told to."""
    rows = pd.read_csv(sheet)
    assert len(rows)
    labels = [Path(path).stem.rstrip(digits) for path in rows["path"]]
    rows.assign(label=labels).to_csv(sheet, index=False)


@pytest.fixture(scope="module")
def desk(api, plain_photos, tmp_path_factory):
    """The folder that the examples are typed in."""
    folder = tmp_path_factory.mktemp("desk")
    shutil.copytree(plain_photos, folder / "photos")
    draw_into(folder / "new/photos", "glass", range(100, 103))
    for material in MATERIALS:
        draw_into(folder / "line", material, range(200, 212), folder=".")
    shutil.copy(folder / "photos/metal/metal1.jpg", folder / "belt.jpg")
    api.run(folder / "photos", name="manual")
    return folder


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {("sh", ""), ("python", "")} & {one[:2] for one in blocks(page)}],
    ids=lambda page: page.name,
)
def test_the_examples_run(api, desk, page):
    fo.load_dataset("manual", reload=True).clone("mine", persistent=True)
    try:
        with chdir(desk):
            if page.name == "extending.md":
                assert follow_in_a_copy(page, desk) == 0
            else:
                follow(page)
    finally:
        api.delete("mine")


def follow_in_a_copy(page, folder):
    """The page adds files to the source, so it gets a checkout and a process of its own."""
    package = shutil.copytree(ROOT / "workbench", folder / "wastebench")
    for layer in ("datasets", "ingest", "models", "evaluation"):
        (folder / layer).symlink_to(shutil.copytree(ROOT / layer, package / layer))
    for _, note, text in blocks(page):
        if note.endswith(".py"):
            (folder / note).write_text(text, "utf-8")
    code = f"import pathlib, test_docs; test_docs.follow(pathlib.Path({str(page)!r}))"
    path = os.pathsep.join([str(folder), os.environ["PYTHONPATH"]])
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": path}
    ).returncode


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for language, _, text in blocks(page):
        for name, *words in command_lines(text) if language == "sh" else ():
            COMMANDS[name].make_context(name, words)
        if language == "python":
            compile(text, page.name, "exec")
    for file, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in slugs, f"{file}#{anchor}"


def test_the_references_are_up_to_date():
    for file, page in runpy.run_path(ROOT / "docs/generate.py")["PAGES"].items():
        assert (ROOT / "docs" / file).read_text("utf-8") == page(), "Run python docs/generate.py"
