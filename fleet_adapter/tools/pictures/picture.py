"""What all pictures share: users' text stays text, and a file is replaced whole or not at all."""

import ctypes
import io
import os
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fleet_adapter.config.text import printable
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.scratch import scratch_folder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# For the letters that matplotlib's own font lacks, as far as these are installed.
_MORE_FONTS = "Noto Sans CJK JP", "IPAexGothic", "IPAGothic", "Hiragino Sans", "Yu Gothic"


def check_target(target: Path) -> None:
    """Refuse before the work what could not be saved after it."""
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BagError(f"{target} must end in .png, .svg or .pdf")
    if not find_spec("matplotlib"):  # It is imported only after the work: see `make_room`.
        raise ModuleNotFoundError(name="matplotlib")
    if not target.parent.is_dir():
        raise BagError(f"cannot write {target}: there is no folder {target.parent}")


def make_room() -> None:
    """Hand the memory that the work has freed back to the system, before matplotlib is imported."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has and needs it.
        trim(0)


def save(draw: Callable[[], "Figure"], target: Path) -> None:
    from matplotlib import font_manager, rc_context

    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _MORE_FONTS if name in installed)]
    picture = io.BytesIO()
    with rc_context({"text.usetex": False, "font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph |Matplotlib currently does not support")
        draw().savefig(picture, format=target.suffix[1:].lower(), dpi=110, bbox_inches="tight")
    real = Path(os.path.realpath(target))  # A link stays a link.
    try:
        with scratch_folder(real.parent) as folder:
            with (folder / real.name).open("wb") as file:
                file.write(picture.getvalue())
                file.flush()
                os.fsync(file.fileno())  # Some file systems say only now that they are full.
            (folder / real.name).replace(real)
    except OSError as error:
        raise BagError(f"{target} was not written: {error.strerror}") from None


def literal(text: str) -> str:
    """Keep matplotlib from reading users' text as a formula."""
    return printable(text).replace("$", r"\$")


def on_page(vector: complex) -> tuple[float, float]:
    """Forward is up. Left is left once the horizontal axis is inverted."""
    return vector.imag, vector.real
