"""Results as short HTML, for Jupyter.

A result says here what it says on the terminal. Its report's first plots follow, or the plots and
photos that `illustrate` has for its type.
"""

from pathlib import Path

from wastebench.evaluation.report.markup import html_blocks
from wastebench.notebook.illustrations import illustrate
from wastebench.notebook.wording import BlockPrinter, tell

_STYLE = Path(__file__).with_name("notebook.css").read_text("utf-8")


def as_html(result: object) -> str | None:
    """None if the result has no description, so that the notebook shows it in its usual way."""
    out = BlockPrinter()
    if not tell(result, out):
        return None
    body = html_blocks([*out.blocks, *illustrate(result)])
    # The last two classes stop a notebook from reading dollar signs in a name as mathematics.
    classes = "wastebench tex2jax_ignore mathjax_ignore"
    return f'<style>{_STYLE}</style><div class="{classes}">{body}</div>'
