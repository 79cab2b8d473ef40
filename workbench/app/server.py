"""The FiftyOne App's server."""

import socket
import time
import webbrowser

import fiftyone as fo
from fiftyone.core import service
from fiftyone.core.session import session

from wastebench.app.installing import install_plugin
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.progress import console

# The server has no login and serves any file by path, and in a container its default is public.
_LOOPBACK = "127.0.0.1"
_REVIEW_PANEL = "wastebench_review"
_USUAL_SECONDS, _MOST_SECONDS = 10, 300


class App:
    def __init__(self, view: fo.DatasetView, *, port: int | None, open_browser: bool) -> None:
        # On a busy port FiftyOne would take over whichever App is there, so find a free one.
        usual = fo.config.default_app_port
        free = _free_port(port) if port is not None else _free_port(usual) or _free_port(0)
        if free is None:
            raise WastebenchError(f"Port {port} is not free. Choose another with --port.")
        install_plugin()
        self.url = f"http://{_LOOPBACK}:{free}"
        in_notebook = fo.core.context.is_notebook_context()
        # A session that starts its own server calls it too soon, and prints each failure.
        session._server_services[free] = _Server(free, _LOOPBACK, do_not_track=True)
        self.session = fo.Session(
            view=view,
            spaces=_beside_review_panel(),
            color_scheme=view.app_config.color_scheme,
            port=free,
            address=_LOOPBACK,
            remote=not in_notebook,
            auto=open_browser,
        )
        if open_browser and not in_notebook:
            webbrowser.open(self.url)

    def close(self) -> None:
        # FiftyOne takes a session that ends this soon for a script's mistake, and says so.
        self.session._disable_wait_warning = True
        self.session.close()


class _Server(service.ServerService):
    @property
    def env(self) -> dict[str, str]:
        # Or FiftyOne would load every plugin again, twice, for each request.
        return {**super().env, "FIFTYONE_PLUGINS_CACHE_ENABLED": "true"}

    def _wait_for_child_port(self, port: int) -> None:
        started, has_said = time.monotonic(), False
        while not _is_listening(port):
            waited = time.monotonic() - started
            has_ended = self.child.poll() is not None
            if has_ended or waited > _MOST_SECONDS:
                self.stop()
                cause = "stopped as it started" if has_ended else "did not start in five minutes"
                raise WastebenchError(f"The App's server {cause}. Nothing stored was changed.")
            if waited > _USUAL_SECONDS and not has_said:
                console.print("The App is slow to start. Still waiting for it.", style="dim")
                has_said = True
            time.sleep(0.05)


def _beside_review_panel() -> fo.Space:
    panels = (fo.Panel(type="Samples", pinned=True), fo.Panel(type=_REVIEW_PANEL))
    spaces = [fo.Space(children=[panel], active_child=panel.component_id) for panel in panels]
    return fo.Space(children=spaces, orientation="horizontal", sizes=[0.58, 0.42])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_LOOPBACK, port)) == 0


def _free_port(port: int) -> int | None:
    try:
        with socket.create_server((_LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError):
        return None
