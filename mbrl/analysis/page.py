"""One self-contained HTML page. Whatever text it is given stays text."""

import base64
import io
from collections.abc import Iterable
from html import escape
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING

from mbrl.training.files import replacing, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTS_PER_INCH = 150
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc; }
.warning { background: #fff4d6; border-left: 4px solid #d99a00; padding: .4rem .8rem; }
.table { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .25rem .7rem; border-bottom: 1px solid #e2e2e2; }
th { border-bottom-color: #777; }
figure { margin: 1rem 0; }
figcaption { color: #555; }
img { max-width: 100%; height: auto; }
"""


class Page:
    """Add parts from top to bottom, then `write`."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._parts = [_element("h1", title)]

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(_element(f"h{level}", text))

    def paragraph(self, text: str) -> None:
        self._parts.append(_element("p", text))

    def warning(self, text: str) -> None:
        """A paragraph that stands out."""
        self._parts.append(f'<p class="warning">{escape(text)}</p>')

    def table(self, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
        """Numbers are shown as `format_cell` does. For a DataFrame: its columns and its values."""
        lines = ["".join(_element("th", name) for name in header)]
        lines += ["".join(_element("td", format_cell(cell)) for cell in row) for row in rows]
        body = "\n".join(f"<tr>{line}</tr>" for line in lines)
        self._parts.append(f'<div class="table"><table>\n{body}\n</table></div>')

    def figure(self, figure: Figure, caption: str = "", save_as: Path | None = None) -> None:
        """Embed a figure. `save_as`, a path with no suffix, also keeps it as PNG and PDF."""
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=_DOTS_PER_INCH)
        if save_as is not None:
            save_as.parent.mkdir(parents=True, exist_ok=True)
            with replacing(Path(f"{save_as}.png")) as file:
                file.write(image.getvalue())
            # The layout is solved already, and solving it is half the cost of drawing.
            figure.set_layout_engine(None)
            with replacing(Path(f"{save_as}.pdf")) as file:
                figure.savefig(file, format="pdf", metadata={"CreationDate": None})
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        width = round(100 * figure.get_figwidth())
        self._parts.append(
            f'<figure><img alt="{escape(caption)}" width="{width}" src="{source}">'
            f"{_element('figcaption', caption)}</figure>"
        )

    def write(self, path: Path) -> None:
        head = [
            "<!doctype html>",
            '<html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"{_element('title', self.title)}<style>{_STYLE}</style></head><body>",
        ]
        write_text(path, "\n".join([*head, *self._parts, "</body></html>\n"]))


def format_cell(value: object) -> str:
    """Four significant digits, or all that stand before the point. A dash for None and NaN."""
    if value is None or value != value:
        return "–"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:.0f}" if 1e3 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    return str(value)


def _element(tag: str, text: object) -> str:
    return f"<{tag}>{escape(str(text))}</{tag}>"
