"""The tree of static transforms."""

from collections.abc import Collection

from fleet_adapter.node.ego.transform import IDENTITY, Transform
from fleet_adapter.node.wire.cdr import DecodeError, decode
from fleet_adapter.node.wire.messages import TF_MESSAGE

MAX_FRAMES = 5000
_LOOKUPS_KEPT = 256


class Mounts:
    """Never holds a loop: the transform that would close one is refused."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Transform]] = {}
        self._with_children: set[str] = set()
        self._found: dict[tuple[str, str], Transform | None] = {}

    @property
    def frames(self) -> Collection[str]:
        """Those that have a parent."""
        return self._parents.keys()

    def add(self, data: bytes) -> list[str]:
        """Take the sound transforms of a TFMessage, and say what is wrong with each other one."""
        try:
            entries = decode(TF_MESSAGE, data)["transforms"]
        except DecodeError as error:
            return [f"a message cannot be decoded: {error}"]
        self._found.clear()
        faults = []
        for entry in entries:
            parent, child = _name(entry["header"]["frame_id"]), _name(entry["child_frame_id"])
            try:
                self._link(child, parent, Transform.decode(entry["transform"]))
            except DecodeError as error:
                faults.append(f"the transform from {parent[:100]} to {child[:100]}: {error}")
        return faults

    def between(self, source: str, target: str) -> Transform | None:
        """Return the transform that takes points from one frame into another, if there is one."""
        if (source, target) not in self._found:
            if len(self._found) >= _LOOKUPS_KEPT:
                self._found.clear()
            self._found[source, target] = self._search(_name(source), _name(target))
        return self._found[source, target]

    def _link(self, child: str, parent: str, transform: Transform) -> None:
        known = self._parents.get(child)
        if not known and len(self._parents) >= MAX_FRAMES:
            raise DecodeError(f"it is over the limit of {MAX_FRAMES} frames")
        moved = child in self._with_children and not (known and known[0] == parent)
        if child == parent or (moved and child in self._lineage(parent)):
            raise DecodeError("it closes a loop")
        self._parents[child] = parent, transform
        self._with_children.add(parent)

    def _lineage(self, frame: str) -> list[str]:
        frames = [frame]
        while link := self._parents.get(frames[-1]):
            frames.append(link[0])
        return frames

    def _search(self, source: str, target: str) -> Transform | None:
        lineages = self._lineage(source), self._lineage(target)
        if lineages[0][-1] != lineages[1][-1]:
            return None
        shared = set(lineages[0]).intersection(lineages[1])
        up = [IDENTITY, IDENTITY]
        for side, lineage in enumerate(lineages):
            for frame in lineage[: -len(shared)]:
                up[side] = self._parents[frame][1].after(up[side])
        return up[1].inverse().after(up[0])


def _name(frame_id: str) -> str:
    return frame_id.removeprefix("/")  # As tf2 does.
