"""Putting the plugin where FiftyOne looks for plugins. Its scripts need no build step."""

import json
from pathlib import Path

import fiftyone as fo

from wastebench.datasets.home import replacing

_SOURCE = Path(__file__).with_name("plugin")
# They share one scope, and each uses only those before it.
_SCRIPTS = (
    *("base", "grid", "runs", "decisions", "picker", "explain", "reviewing", "reviewer"),
    *("queues", "matrix", "comparison", "errors", "history", "actions", "panel"),
)


def install_plugin() -> None:
    files = {name: (_SOURCE / name).read_bytes() for name in ("__init__.py", "fiftyone.yml")}
    for name, content in (files | {"bundle.js": _bundle().encode()}).items():
        target = Path(fo.config.plugins_dir, "@wastebench", "review", name)
        if not target.exists() or target.read_bytes() != content:
            with replacing(target) as draft:
                draft.write_bytes(content)


def _bundle() -> str:
    style = "\n".join(file.read_text("utf-8") for file in sorted(_SOURCE.glob("styles/*.css")))
    scripts = [(_SOURCE / "scripts" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS]
    opening = f'(() => {{\n"use strict";\nconst STYLE = {json.dumps(style)};\n'
    return "\n".join([opening, *scripts, "})();\n"])
