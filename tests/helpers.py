import io
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout
from functools import cache
from random import Random
from unittest.mock import patch

from PIL import Image

MATERIALS = ["glass", "metal", "paper"]


def fitted(model, train, validation, seed=0, **settings):
    from wastebench.models.registry import find_model
    from wastebench.models.training import fit_model

    adapter = find_model(model).create(MATERIALS, seed, settings)
    fit_model(adapter, train, validation)
    return adapter


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def mongod(folder, port):
    """A server of its own, such as a team would start."""
    import pymongo

    from wastebench.datasets.store.server import ensure_mongod

    folder.mkdir(exist_ok=True)
    command = [ensure_mongod(folder), "--dbpath", folder, "--port", str(port), "--nounixsocket"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            with pymongo.MongoClient("127.0.0.1", port) as client:
                client.admin.command("ping")
            yield server
        finally:
            server.terminate()


def encoded(image, format="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_images(root, *names):
    """A small, different image under each name."""
    for name in names:
        noise = Image.frombytes("RGB", (8, 6), Random(name).randbytes(144))
        write(root / name, encoded(noise.resize((64, 48))))
    return root


def write_workbook(path, **sheets):
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    workbook.save(path)
    return path


def drawing(material, seed):
    from wastebench.demo.drawing import draw_photo

    return draw_photo(material, Random(seed))


def sample(dataset, name):
    """An item, by its name or its id, as FiftyOne's own sample, to edit as the App would."""
    import fiftyone as fo

    samples = fo.load_dataset(dataset, reload=True)
    return samples.match({"name": name}).first() if "." in name else samples[name]


def edit(dataset, name, **fields):
    item = sample(dataset, name)
    for field, value in fields.items():
        if field == "label":
            item.ground_truth.label = value
        else:
            item[field] = value
    item.save()


def cli(*words, stdin="", cwd=None, **environment):
    """Run the command in a process of its own. A variable set to None is removed."""
    merged = {
        key: str(value) for key, value in (os.environ | environment).items() if value is not None
    }
    command = [sys.executable, "-m", "wastebench", *map(str, words)]
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=merged, cwd=cwd, timeout=300
    )


def cli_here(*words):
    """Run a command that must succeed in this process, which saves seconds. Gives its output."""
    from wastebench.cli import main

    on_interrupt = signal.getsignal(signal.SIGINT)
    with (
        patch.object(sys, "argv", ["wastebench", *map(str, words)]),
        redirect_stdout(io.StringIO()) as output,
    ):
        try:
            main()
        except SystemExit as ended:
            assert not ended.code
        finally:
            signal.signal(signal.SIGINT, on_interrupt)
    return output.getvalue()


def voc(*objects, filename="", size=(64, 48), head=""):
    """An annotation of (label, xmin, ymin, xmax, ymax) objects, with nothing optional in it."""
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>" if size else ""
    boxes = "".join(
        f"<object><name>{label}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
        for label, x1, y1, x2, y2 in objects
    )
    return f"{head}<annotation><filename>{filename}</filename>{sides}{boxes}</annotation>"


def listing_of(source, **options):
    from wastebench.ingest.sources import open_source

    return open_source(source, **options).listing


def read(source, **options):
    """What a source lists, as sorted (image, label, split) rows."""
    entries = listing_of(source, **options).entries
    return sorted(((str(e.image.name), e.label, e.given_split) for e in entries), key=str)


def boxes(listing):
    """Each label's box, in the pixels of a photo from `write_images`."""
    from wastebench.ingest.boxes import place_box

    return {entry.label: place_box(entry.box, (64, 48), 1)[0] for entry in listing.entries}


def draw_into(root, material, seeds, folder=None):
    """Photos named FOLDER/MATERIAL7.jpg. Each shows another object, the same for the same seed."""
    for seed in seeds:
        path = root / (folder or material) / f"{material}{seed}.jpg"
        write(path, _photo(material, seed))


@cache
def _photo(material, seed):
    return encoded(drawing(material, f"{material}{seed}").reduce(2), quality=92)


def resave(path, to=None):
    with Image.open(path) as image:
        smaller = image.resize((image.width * 3 // 4, image.height * 3 // 4))
    path.unlink()
    smaller.save(to or path, quality=70)


def stored(name):
    """The item table as the next command would see it, by each item's name in its source."""
    from wastebench.datasets.store.dataset import Store
    from wastebench.datasets.store.derived import current_items

    return current_items(Store.open(name)).reset_index(names="id").set_index("name")
