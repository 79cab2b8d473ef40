"""A database and a home that can be saved and put back, and commands in killable processes."""

import multiprocessing
import os
import shutil
import signal
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pymongo

# Each process is forked with the libraries loaded, and so starts in milliseconds.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["wastebench.api", "wastebench.models.frozen.probe", "timm"])
_WRITES = {"insert", "update", "delete", "findAndModify", "drop", "createIndexes"}


class Failed(Exception):
    pass


@dataclass
class Sandbox:
    root: Path
    uri: str
    database: str
    home: str = "home"

    def start(self, function, *arguments):
        ours, theirs = PROCESSES.Pipe()
        process = PROCESSES.Process(target=_child, args=(self, theirs, function, arguments))
        process.start()
        theirs.close()
        return Running(process, ours)

    def call(self, function, *arguments):
        """`function(api, root, *arguments)` in a process of its own. None if it is killed."""
        return self.start(function, *arguments).result()

    def documents(self):
        with pymongo.MongoClient(self.uri) as client:
            database = client[self.database]
            return {name: list(database[name].find()) for name in database.list_collection_names()}

    def put_documents(self, documents):
        with pymongo.MongoClient(self.uri) as client:
            database = client[self.database]
            for name in database.list_collection_names():
                database[name].delete_many({})
            for name, stored in documents.items():
                if stored:
                    database[name].insert_many(stored)

    def save(self, folder):
        """Returns a function that puts all back as it is now, but for the caches."""
        documents = self.documents()
        shutil.copytree(self.root, folder, symlinks=True)

        def put_back():
            self.put_documents(documents)
            shutil.rmtree(self.root)
            shutil.copytree(folder, self.root, symlinks=True)

        return put_back


@dataclass
class Running:
    process: multiprocessing.Process
    pipe: object

    def result(self):
        try:
            assert self.pipe.poll(240), "The command hangs."
            result = self.pipe.recv()
        except EOFError:
            self.process.join()
            assert self.process.exitcode == -signal.SIGKILL
            return None
        finally:
            self.process.kill()
            self.process.join()
        if isinstance(result, Exception):
            raise result
        return result


def _child(sandbox, pipe, function, arguments):
    import fiftyone as fo

    from wastebench import WastebenchError, api

    os.environ["WASTEBENCH_HOME"] = str(sandbox.root / sandbox.home)
    fo.config.database_uri, fo.config.database_name = sandbox.uri, sandbox.database
    try:
        pipe.send(function(api, sandbox.root, *arguments))
    except WastebenchError as error:
        pipe.send(error)
    except BaseException:
        pipe.send(Failed(traceback.format_exc()))


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def on_each_write(action):
    """Call `action` before each write to the database, and each renaming or removal of a file."""
    from wastebench.datasets.store import mongo

    class Listener(pymongo.monitoring.CommandListener):
        def started(self, event):
            if event.command_name in _WRITES or "$merge" in str(event.command.get("pipeline")):
                action()

        def succeeded(self, event):
            pass

        failed = succeeded

    def on_event(event, details):
        if event in ("os.rename", "shutil.rmtree") and "/cache/" not in str(details[0]):
            action()

    # As on a large dataset, a bulk write can then end part of the way through.
    mongo._BATCH = 7
    pymongo.monitoring.register(Listener())
    sys.addaudithook(on_event)


def observe(api, root):
    """All that a user can see of each dataset, without the ids and times that differ by chance."""
    import fiftyone as fo

    from wastebench.datasets.decisions import read_log
    from wastebench.datasets.store.dataset import Store
    from wastebench.datasets.store.predictions import model_folder
    from wastebench.models.saving import load_model
    from wastebench.runs.results import reconciled

    seen = {}
    for name in Store.names():
        store = Store.open(name)
        items, dataset = store.items(), fo.load_dataset(name)
        assert len(list(dataset)) == len(items)
        for run in store.state.runs:
            stored = reconciled(store, run, store.items()).items[
                ["predicted", "role", "confidence"]
            ]
            items = items.join(stored.add_suffix(f" {run.name}"))
            field = f"pred_{run.key}"
            if dataset.has_sample_field(field):
                shown = dict(zip(*dataset.values(["id", f"{field}.label"]), strict=True))
                items[f"shown {run.name}"] = pd.Series(shown, dtype=object)
            if run.model != "imported" and len(items):
                load_model(run, model_folder(store, run), trust=True)
        items["log"] = [
            [(one.decision, one.after) for one in read_log(log)] for log in items["log"]
        ]
        items = items.drop(columns=["modified_ns", "added_at", "edited_at"]).map(
            _as_text, own_folder=str(store.folder)
        )
        seen[name] = {
            "items": items.set_index("name").to_dict("index"),
            "runs": [run.name for run in store.state.runs],
            "split": store.state.split,
            "sources": store.state.sources,
            "fields": sorted(dataset.get_field_schema()),
            "views": {v: len(dataset.load_saved_view(v)) for v in dataset.list_saved_views()},
            "evaluations": sorted(dataset.list_evaluations()),
            "models": sorted(path.name for path in store.folder.glob("runs/*")),
        }
    written = (path.relative_to(root) for path in root.glob("out/**/[!.]*"))
    return seen | {"files": sorted(map(str, written))}


def _as_text(cell, own_folder):
    return f"{cell:.5f}" if isinstance(cell, float) else str(cell).replace(own_folder, "")
