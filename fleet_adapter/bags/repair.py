"""Save what can be read of a damaged bag into a new one."""

import shutil
from collections import deque
from pathlib import Path

from fleet_adapter.bags import BagError
from fleet_adapter.bags.folder import METADATA, find_parts, plain_name
from fleet_adapter.bags.packing import unpack
from fleet_adapter.bags.part import Damaged, OpenPart, open_part
from fleet_adapter.bags.salvage import salvage_mcap, salvage_sqlite, up_to_the_damage
from fleet_adapter.bags.sqlite_file import copy_with_logs
from fleet_adapter.bags.storage import FOREVER
from fleet_adapter.bags.writer import new_folder
from fleet_adapter.scratch import scratch_folder


def repair(bag: Path, target: Path) -> list[str]:
    """Write each part as a whole, plain file, and tell what became of it."""
    bag = bag.parent if bag.name == METADATA else bag
    report, total = [], 0
    with new_folder(target) as folder:
        for forms in find_parts(bag):
            saved, verdict = folder / plain_name(forms[0]), "is whole"
            try:
                part = open_part(forms, bag)
                deque(part.read(part.contents.counts, FOREVER), maxlen=0)
                _copy(part.file, saved)
            except Damaged as damage:
                verdict = f"is damaged ({damage.cause})"
                with scratch_folder(folder) as scratch:
                    _salvage(forms[0], scratch / saved.name, saved)
            try:
                count = OpenPart(saved, bag).contents.counts.total()
            except Damaged:
                count = 0
                saved.unlink()
            total += count
            report.append(f"{forms[0].name} {verdict}: saved {count} messages")
        if not total:
            raise BagError(*report, f"Nothing in {bag} can be read, so {target} was not written.")
    return report


def _copy(file: Path, copy: Path) -> None:
    if file.suffix == ".mcap":
        shutil.copyfile(file, copy)
    else:
        (unpack if file.suffix == ".zstd" else copy_with_logs)(file, copy)


def _salvage(file: Path, copy: Path, saved: Path) -> None:
    saved.touch()
    with up_to_the_damage():
        _copy(file, copy)
    with up_to_the_damage():
        (salvage_mcap if saved.suffix == ".mcap" else salvage_sqlite)(copy, saved)
