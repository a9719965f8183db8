"""Temporary folders that also go when a signal ends the command."""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_folders: set[Path] = set()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    folder = parent / f".partial-{os.urandom(8).hex()}"
    _folders.add(folder)  # Before it exists, so that no signal comes in between.
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _folders.remove(folder)


def end_on_signals() -> None:
    """Make Ctrl-C, a kill and a closed terminal remove the folders and end the process.

    A KeyboardInterrupt would not do. numpy 1.21 swallows one that arrives during a comparison
    and carries on with a wrong result, and Python drops one that arrives in a finalizer.
    """
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _end)


def _end(number: int, _frame: object) -> None:
    for folder in _folders:
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # The terminal may be gone.
        os.write(2, b"\nInterrupted.\n" if os.isatty(2) else b"Interrupted.\n")
    os._exit(128 + number)
