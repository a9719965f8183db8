"""Read a whole bag, and make sure that no message is missed."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from fleet_adapter.bags import BagError
from fleet_adapter.bags.storage import (
    FOREVER,
    Channel,
    McapFile,
    Message,
    SqliteFile,
    open_storage,
    unpacked,
)


class Recording:
    """A rosbag2 folder or a bare storage file.

    Of a folder's metadata only the file names and counts are believed. Humble writes wrong times
    for split bags, and rosbags' own folder reader drops a topic whose QoS differs from the file's.
    """

    def __init__(self, path: Path) -> None:
        self.path = path = path.parent if path.name == "metadata.yaml" else path
        self.counts: Counter[Channel] = Counter()
        self._spans: dict[Path, tuple[int, int] | None] = {}  # Of the files opened so far.
        self.start = self.end = 0  # Their first and last record time, in nanoseconds.
        if not path.exists():
            raise BagError(f"{path} does not exist")
        if path.is_dir():
            self._read_metadata()
        else:
            self._files = [path]
            with self._open(path) as storage:
                self.counts = storage.counts

    def measure(self) -> None:
        """Make `start` and `end` those of the whole bag, as a full read would."""
        for file in self._files:
            if file not in self._spans:
                with self._open(file):
                    pass

    def topics(self, message_type: str) -> list[str]:
        return sorted(channel.topic for channel in self.counts if channel.type == message_type)

    def read(
        self, wanted: Collection[Channel], span: tuple[int, int] = FOREVER
    ) -> Generator[Message, None, None]:
        """Yield messages in recorded order. A full read that finds too few raises at its end."""
        total: Counter[Channel] = Counter()
        for file in self._files:
            with self._open(file) as storage:
                found: Counter[Channel] = Counter()
                for channel, time, data in storage.read(wanted, span):
                    found[channel] += 1
                    yield channel, time, unpacked(data)
                if span == FOREVER and (lack := _shortfall(wanted, found, storage.counts)):
                    raise ValueError(lack)  # open_storage adds the file and the repair.
            total += found
        if span == FOREVER and (lack := _shortfall(wanted, total, self.counts)):
            raise self._needs_reindex(f"does not hold what its metadata.yaml lists: {lack}")

    @contextmanager
    def _open(self, file: Path) -> Iterator[McapFile | SqliteFile]:
        with open_storage(file) as storage:
            self._spans[file] = storage.span if storage.counts.total() else None
            if times := [time for span in self._spans.values() for time in span or ()]:
                self.start, self.end = times[0], max(times)
            yield storage

    def _read_metadata(self) -> None:
        present = sorted(file for file in self.path.iterdir() if _STORAGE.search(file.name))
        if not (self.path / "metadata.yaml").exists():
            if not present:
                raise BagError(f"{self.path} is not a bag: no metadata.yaml, .mcap or .db3 file")
            raise self._needs_reindex("has no metadata.yaml, as when a recording is cut off")
        try:
            content = yaml.safe_load((self.path / "metadata.yaml").read_bytes())
            bag = content["rosbag2_bagfile_information"]
            self._files = [self.path / Path(name).name for name in bag["relative_file_paths"]]
            for entry in bag["topics_with_message_count"]:
                topic = entry["topic_metadata"]
                self.counts[Channel(str(topic["name"]), str(topic["type"]))] += entry[
                    "message_count"
                ]
        except (yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError) as error:
            cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
            raise self._needs_reindex(f"has a damaged metadata.yaml ({cause})") from None
        if missing := [file.name for file in self._files if not file.exists()]:
            raise self._needs_reindex(f"lacks {', '.join(missing)}, which its metadata.yaml lists")
        series = {_PART.sub("", file.name) for file in self._files}
        for file in present:
            if file not in self._files and _PART.sub("", file.name) in series:
                raise self._needs_reindex(f"has {file.name}, which its metadata.yaml does not list")

    def _needs_reindex(self, cause: str) -> BagError:
        command = f"ros2 bag reindex {shlex.quote(str(self.path))}"
        return BagError(
            f"{self.path} {cause}. Repair it with: {command} (or name one storage file instead)"
        )


_STORAGE = re.compile(r"\.(mcap|db3)(\.zstd)?$")
_PART = re.compile(r"_\d+(?=\.(mcap|db3))")  # The number of a split bag's file.


def _shortfall(
    wanted: Collection[Channel], found: Counter[Channel], listed: Counter[Channel]
) -> str:
    return ", ".join(
        f"{found[channel]} of {listed[channel]} messages on {channel.topic}"
        for channel in wanted
        if found[channel] < listed[channel]
    )
