import inspect
import json
import signal
import subprocess
import sys
import urllib.request

import pytest
import typer.main

from helpers import cli, free_port, write, write_images
from wastebench import WastebenchError
from wastebench.cli.commands import app
from wastebench.datasets.store.server import version_for

pytestmark = pytest.mark.usefixtures("database")


def assert_plain_error(result, *phrases):
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert all(phrase in result.stderr.splitlines()[-1] for phrase in phrases)


def test_help_imports_nothing_heavy():
    code = "import sys, wastebench.cli.commands; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert not {"numpy", "torch", "fiftyone", "pandas"} & set(loaded.split())
    assert "browse" in cli("--help").stdout


def test_the_demo_says_that_it_is_drawn(tmp_path):
    result = cli("demo", "--out", "here", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "drawn, not photographed" in result.stdout
    assert "Accuracy" in result.stdout
    assert (tmp_path / "here/report.html").exists()


def test_json_is_one_document(photos, name):
    job = json.loads(cli("run", photos, "--name", name, "--ratio", "8:2", "--json").stdout)
    figures = json.loads(cli("evaluate", name, "--json").stdout)
    assert figures == job["evaluation"]
    assert figures["count"] == job["split"]["counts"]["test"] == sum(map(sum, figures["confusion"]))


def test_listings(job):
    assert job.dataset in cli("list").stdout
    assert "probe (default)" in cli("models").stdout


def test_browse_serves_until_interrupted(job):
    words = ["browse", job.dataset, "--issue", "label_conflict", "--no-open", "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "wastebench", *words],
        stdout=subprocess.PIPE,
        # A suite started in the background would hand on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as app:
        try:
            shown = json.loads(app.stdout.readline())
            assert shown["count"] == 2
            with urllib.request.urlopen(shown["url"]) as response:
                assert response.status == 200
        finally:
            app.send_signal(signal.SIGINT)
        assert (app.wait(60), app.stdout.read()) == (0, b"")


def test_delete_asks_first(api, tmp_path, name):
    api.ingest(write_images(tmp_path, "a/1.jpg"), name=name)
    assert_plain_error(cli("delete", name), "Nothing was deleted", "--yes")
    assert cli("delete", name, stdin="y\n").returncode == 0
    assert name not in [dataset.name for dataset in api.list_datasets()]


def test_a_missing_folder():
    result = cli("run", "no/such/folder", "--json")
    assert_plain_error(result, "no folder or file 'no/such/folder'")
    assert "no/such/folder" in json.loads(result.stdout)["error"]


def test_weights_that_cannot_be_fetched_lose_nothing(api, tmp_path, name):
    source = write_images(tmp_path / "in", "fetch/1.jpg", "weights/2.jpg")
    offline = {"HF_HUB_CACHE": tmp_path / "hub", "HF_HUB_OFFLINE": 1}
    result = cli("run", source, "--name", name, WASTEBENCH_HOME=tmp_path / "home", **offline)
    assert_plain_error(result, "dinov2.lvd142m's weights", "HF_ENDPOINT")
    assert api.audit(name).items == 2


def test_a_database_that_does_not_answer():
    result = cli("list", FIFTYONE_DATABASE_URI=f"mongodb://me:secret@127.0.0.1:{free_port()}")
    assert_plain_error(result, "No MongoDB server answers")
    assert "secret" not in result.stderr


def test_fiftyones_own_server_starts_and_a_damaged_one_is_reported(tmp_path):
    import psutil

    # FiftyOne joins any server of its own that is running, whatever folder is asked for.
    if any(
        "--51-service" in (p.info["cmdline"] or []) and "db" in p.info["cmdline"]
        for p in psutil.process_iter(["cmdline"])
    ):
        pytest.skip("another FiftyOne database is running")
    folder = tmp_path / "database"
    local = {"FIFTYONE_DATABASE_URI": None, "FIFTYONE_DATABASE_DIR": folder}
    assert cli("ingest", write_images(tmp_path / "in", "a/1.jpg"), **local).returncode == 0
    assert version_for(folder)[0].isdigit()

    sound = (folder / "storage.bson").read_bytes()
    write(folder / "storage.bson", "damaged")
    assert_plain_error(cli("list", **local), "would not start", str(folder))
    write(folder / "storage.bson", sound)
    assert json.loads(cli("list", "--json", **local).stdout)[0]["items"] == 1


def test_an_existing_database_never_gets_a_newer_server_unasked(tmp_path):
    write(tmp_path / "WiredTiger", "")
    with pytest.raises(WastebenchError, match="WASTEBENCH_MONGODB"):
        version_for(tmp_path)
    write(tmp_path / "log/mongo.log", '{"attr":{"buildInfo":{"version":"6.0.5","git":""}}}')
    assert version_for(tmp_path) == "6.0"


@pytest.mark.parametrize("module", ["typer", "pandas", "fiftyone"])
def test_ctrl_c_during_start_up_gives_one_message(module):
    """Even where a library swallows the interrupt."""
    code = f"""
import signal, sys, time
from wastebench.cli import main

def interrupt(event, details):
    if event == "import" and details[0] == {module!r} and not sent:
        sent.append(True)
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if {module!r} == "pandas":
                time.sleep(60)
            raise ImportError("half imported") from None

sent = []
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
main()
"""
    ended = subprocess.run([sys.executable, "-c", code, "list"], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (130, "")
    assert ended.stderr == "Stopped. Nothing finished is lost.\n"


def test_an_editor_and_the_command_line_see_the_same_options(api):
    commands = typer.main.get_command(app).commands
    for command, function in [("run", api.run), ("split", api.split), ("tune", api.tune)]:
        keywords = inspect.signature(function).parameters.values()
        named = {one.name for one in keywords if one.kind is one.KEYWORD_ONLY}
        flags = {one.name for one in commands[command].params if one.param_type_name == "option"}
        assert named - {"on_stage", "on_estimate"} == flags - {"as_json"}
        assert all(f"{name}: " in function.__doc__ for name in named)
    with pytest.raises(TypeError, match="fold"):
        api.split("any", fold=5)
