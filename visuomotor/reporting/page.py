"""The self-contained report page, and its opening for notebooks."""

import base64
import io
import numbers
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader

from visuomotor import __version__
from visuomotor.analysis.report.sections import Animation, Plot, ReportTable, Section
from visuomotor.core.errors import InputError
from visuomotor.core.files import whole_file
from visuomotor.core.notebook import card

FIGURE_DPI = 130


def cell_text(value: object, digits: int = 3) -> str:
    """A table cell as people read it: a few significant digits, and a dash for what is missing."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        number = float(value)
        return f"{number:,.0f}" if abs(number) >= 999.5 else f"{number:.{digits}g}"
    return str(value)


def opening_html(title: str, paragraphs: Sequence[str], sections: Sequence[Section]) -> str:
    """For a notebook: these paragraphs, then the report's first table and its first figure."""
    parts = [part for section in sections for part in section.parts]
    tables = [part.frame for part in parts if isinstance(part, ReportTable)]
    plots = [each for part in parts if isinstance(part, Plot) for each in (part.figure, part.caption)]
    return card(title, [*paragraphs, *tables[:1], *plots[:2]])


def check_page_name(path: str | Path) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {path}: a report is a web page, so its name must end in .html.")


def write_report(
    path: str | Path, title: str, lead: str, sections: Sequence[Section], figures: Path | None = None
) -> None:
    """Write the page, and each figure into the folder `figures` too if it is given."""

    def embed(plot: Plot | Animation) -> str:
        image, kind = io.BytesIO(), "png" if isinstance(plot, Plot) else "webp"
        if isinstance(plot, Plot):
            from matplotlib.backends.backend_agg import FigureCanvasAgg

            # `savefig` would draw twice, and pack 3% tighter in twice the time.
            plot.figure.set_dpi(FIGURE_DPI)
            FigureCanvasAgg(plot.figure).print_png(image, pil_kwargs={"compress_level": 2})
        else:
            first, *rest = plot.frames
            duration = round(1000 * plot.frame_seconds)
            first.save(image, kind, save_all=True, append_images=rest, duration=duration, loop=0, quality=90)
        if figures is not None:
            figures.mkdir(exist_ok=True)
            # Names can come from users' columns, so they must not steer the path.
            stem = re.sub(r"[^\w-]+", "-", plot.name)[:100]
            (figures / f"{stem}.{kind}").write_bytes(image.getvalue())
        return f"data:image/{kind};base64," + base64.b64encode(image.getvalue()).decode()

    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.filters |= {"embed": embed, "cell": cell_text, "kind": lambda part: type(part).__name__}
    page = environment.get_template("report.html").render(
        title=title, lead=lead, sections=sections, version=__version__
    )
    with whole_file(Path(path).expanduser()) as draft:
        draft.write_text(page, encoding="utf-8")
