"""Find a bag's storage files, and what its metadata.yaml says should be there."""

import re
import shlex
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import yaml

from fleet_adapter.tools.bags import BagError, Channel

METADATA = "metadata.yaml"
_STORAGE = re.compile(r"\.(mcap|db3)(\.zstd)?$")
_NOT_AS_EXPECTED = yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError

# A part is one storage file. It may be there plain, compressed, or both, in this order.
PartFiles = tuple[Path, ...]


def plain_name(file: Path) -> str:
    """Give the name that a storage file has when it is not compressed."""
    return file.name.removesuffix(".zstd")


def series(file: Path) -> str:
    """Give the name without the part's number: "drive.mcap" for drive_3.mcap.zstd."""
    return re.sub(r"_\d+(?=\.\w+$)", "", plain_name(file))


def find_parts(path: Path) -> list[PartFiles]:
    """List the parts of a bag in the order of their numbers, so part 2 before part 10."""
    if not path.exists():
        raise BagError(f"{path} does not exist")
    if not path.is_dir():
        if path.suffix == ".bag":
            raise BagError(
                f"{path} is a ROS 1 recording. Convert it first: pip install rosbags, and then "
                f"rosbags-convert --src {shlex.quote(str(path))} --dst FOLDER"
            )
        if not _STORAGE.search(path.name):
            raise BagError(
                f"{path} is not a bag: expected a rosbag2 folder, or a .mcap or .db3 file"
            )
        return [(path,)]
    files = defaultdict(list)
    for file in sorted(path.iterdir()):
        # macOS leaves a ._NAME beside each file on a foreign disk.
        if _STORAGE.search(file.name) and not file.name.startswith("._") and not file.is_dir():
            files[plain_name(file)].append(file)
    in_order = sorted(files, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    return [tuple(files[name]) for name in in_order]


def read_metadata(folder: Path) -> tuple[set[str], Counter[Channel]]:
    """Give the plain file names and the counts in the metadata, as far as it can be read."""
    names: set[str] = set()
    counts: Counter[Channel] = Counter()
    with suppress(FileNotFoundError, NotADirectoryError, *_NOT_AS_EXPECTED):
        content = yaml.load((folder / METADATA).read_bytes(), yaml.BaseLoader)
        bag = content["rosbag2_bagfile_information"]
        with suppress(*_NOT_AS_EXPECTED):
            files = map(Path, bag["relative_file_paths"])
            names.update(plain_name(file) for file in files if _STORAGE.search(file.name))
        for entry in bag["topics_with_message_count"]:
            with suppress(*_NOT_AS_EXPECTED):
                topic = entry["topic_metadata"]
                counts[Channel.stored(topic["name"], topic["type"])] += int(entry["message_count"])
    return names, counts


def first_part_beside(file: Path) -> Path | None:
    """Find the first part of the recording that a file is a later part of.

    Only the metadata can tell, since bus_1.mcap and bus_2.mcap may as well be two vehicles.
    """
    names = read_metadata(file.parent)[0] if _STORAGE.search(file.name) else set()
    if plain_name(file) not in names:
        return None
    first = next(files for files in find_parts(file.parent) if plain_name(files[0]) in names)
    return None if plain_name(first[0]) == plain_name(file) else first[0]
