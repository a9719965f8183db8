"""What all pictures share: users' text stays text, and a file is replaced whole or not at all."""

import io
import os
from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from fleet_adapter.config.text import printable
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.scratch import scratch_folder


def check_target(target: Path) -> None:
    """Refuse before the work what could not be saved after it."""
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BagError(f"{target} must end in .png, .svg or .pdf")
    if not target.parent.is_dir():
        raise BagError(f"cannot write {target}: there is no folder {target.parent}")


def save(draw: Callable[[], Figure], target: Path) -> None:
    picture = io.BytesIO()
    with matplotlib.rc_context({"text.usetex": False}):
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
