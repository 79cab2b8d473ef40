"""The FiftyOne App's server."""

import socket
import webbrowser
from pathlib import Path

import fiftyone as fo

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import replacing

# The server has no login and serves any file by path, and in a container its default is public.
_LOOPBACK = "127.0.0.1"
REVIEW_PANEL = "wastebench_review"


class App:
    def __init__(
        self, view: fo.DatasetView, *, port: int | None, open_browser: bool, review: bool
    ) -> None:
        # On a busy port FiftyOne would take over whichever App is there, so find a free one.
        usual = fo.config.default_app_port
        free = _free_port(port) if port is not None else _free_port(usual) or _free_port(0)
        if free is None:
            raise WastebenchError(f"Port {port} is not free. Choose another with --port.")
        install_plugin()
        self.url = f"http://{_LOOPBACK}:{free}"
        in_notebook = fo.core.context.is_notebook_context()
        self.session = fo.Session(
            view=view,
            spaces=_beside_review_panel() if review else None,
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


def _beside_review_panel() -> fo.Space:
    panels = (fo.Panel(type="Samples", pinned=True), fo.Panel(type=REVIEW_PANEL))
    spaces = [fo.Space(children=[panel], active_child=panel.component_id) for panel in panels]
    return fo.Space(children=spaces, orientation="horizontal", sizes=[0.75, 0.25])


def install_plugin() -> None:
    """Put the review plugin where FiftyOne looks for plugins."""
    folder = Path(fo.config.plugins_dir, "@wastebench", "review")
    for file in Path(__file__).with_name("plugin").glob("*.*"):
        target = folder / file.name
        if not target.exists() or target.read_bytes() != file.read_bytes():
            with replacing(target) as draft:
                draft.write_bytes(file.read_bytes())


def _free_port(port: int) -> int | None:
    try:
        with socket.create_server((_LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError):
        return None
