"""A merged output's steps at a tick: filter, align, join, choose, identify and write."""

from typing import NamedTuple

import numpy as np

from fleet_adapter.config import Keep
from fleet_adapter.node.conversion import convert
from fleet_adapter.node.merging import choose
from fleet_adapter.node.merging.align import HANDICAP, IS_NEW, RADAR, Reports
from fleet_adapter.node.merging.associate import associate, find_candidates
from fleet_adapter.node.merging.identify import Identities
from fleet_adapter.node.merging.keep import Failure, Sorter, passing
from fleet_adapter.node.merging.memory import Index, Memory, recall
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.ports import Output
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.wire.frame import header_at
from fleet_adapter.node.wire.table import Array

_NOBODY = Output("", "", wanted=False)

Messages = list[tuple[Output, bytes]]


class Groups:
    """The reports that have passed a filter, aligned and joined. Each array has an entry for each.

    It follows from its arguments alone. So where both outputs have the same arguments, as without
    `keep`, they share one. Nothing may write to it.
    """

    def __init__(self, reports: Reports, passed: Array, before: Memory | None) -> None:
        self.passed, self._before = passed, before
        self.objects, self.about = objects, about = reports.aligned(passed)
        values, labels, radar = objects.values, reports.labels[passed], about[RADAR]
        self.group = self.order = np.arange(len(passed))  # See `associate` and `best_first`.
        self.memory = None  # Reports that are all far apart need none, as is usual at long range.
        if candidates := find_candidates(values, labels, radar):
            known = recall(before, objects)
            self.group = associate(values, labels, candidates, known.group)
            self.memory = Memory(known.uuids, known.uncertainty, self.group)
            self.order = choose.best_first(values, about[HANDICAP], known.uncertainty)
            choose.fill_in(values, labels, self.order, self.group)
        choose.make_safe_for_autoware(values)

    def is_of(self, passed: Array, before: Memory | None) -> bool:
        own = self._before
        is_same = own is before or bool(own and before and own.content() == before.content())
        return is_same and passed.tobytes() == self.passed.tobytes()


class Decision(NamedTuple):
    """What one output makes of one tick. Indices count among the reports that have passed."""

    failures: list[Failure]
    groups: Groups | None = None  # None if no report has passed.
    source: Array = np.zeros(0, int)  # The member that stands for each one's group, or -1.
    published: Array = np.zeros(0, int)  # Those members.
    uuids: Array | None = None  # That of each one's group. The detections need none.


NOTHING = Decision([])


class MergedOutput:
    """Its messages depend on the reports and on its own memory, and so on no other subscriber.

    That memory begins with its first subscriber. Whatever ran for an observer before is forgotten.
    """

    def __init__(self, port: Output, period: float, is_tracks: bool) -> None:
        self.port, self._period, self._is_tracks = port, period, is_tracks
        self.sorter = Sorter(Keep())
        # Totals over the ticks for which it was built. A report that is held counts at each.
        self.filtered = self.joined = self.published = 0
        self._was_wanted = False
        self.forget()

    def forget(self) -> None:
        self._memory: Memory | None = None
        self._identities: Identities | None = None

    def follow_subscribers(self) -> None:
        if self.port.wanted != self._was_wanted:
            self._was_wanted = self.port.wanted
            self.forget()

    def decide(
        self,
        reports: Reports,
        excluded: list[Failure],
        seconds: float,
        is_observed: bool,
        other: Groups | None,
    ) -> Decision:
        """`excluded` are the reports in zones, `seconds` is the stamp, `other` may be shared."""
        failures = excluded + self.sorter.failures(reports)
        passed = passing(failures, reports)
        self.filtered += len(reports.labels) - len(reports.removed) - len(passed)
        if not len(passed):
            return Decision(failures)
        shares = other and other.is_of(passed, self._memory)
        groups = other if other and shares else Groups(reports, passed, self._memory)
        self._memory, order, group = groups.memory, groups.order, groups.group

        if not self._is_tracks:  # Each measurement once: a group without a new member is not sent.
            order = order[groups.about[IS_NEW].astype(bool)[order]]
        source = choose.first_of_group(order, group)
        (published,) = (source == np.arange(len(source))).nonzero()
        self.published += len(published)
        self.joined += int(np.count_nonzero(source + 1)) - len(published)

        if not (self._is_tracks or is_observed):
            self._identities = None
            return Decision(failures, groups, source, published)
        self._identities = self._identities or Identities(self._period)
        motion, radar = reports.frames[0].motion, groups.about[RADAR]
        index = groups.memory.uuids if groups.memory else Index(groups.objects.uuids)
        uuids = self._identities.assign(groups.objects, index, radar, group, seconds, motion)
        return Decision(failures, groups, source, published, uuids)


class MergedWriter:
    """Every pair is that of the detections and the tracks."""

    def __init__(self, ports: list[Output], frame_id: str, space: Workspace) -> None:
        self._ports, self._frame_id, self._space = ports, frame_id, space

    def messages(self, decisions: list[Decision], stamp: int) -> Messages:
        """Convert the objects of each output that is wanted, and those that both have only once."""
        (detections, tracks), (detected, tracked) = self._ports, decisions
        if detections.wanted and tracks.wanted and detected.groups is tracked.groups:
            return self._converted(tracked, self._ports, detected.published, stamp)
        messages = []
        if detections.wanted:
            messages += self._converted(detected, [detections, _NOBODY], None, stamp)
        if tracks.wanted:
            messages += self._converted(tracked, [_NOBODY, tracks], None, stamp)
        return messages

    def _converted(
        self, decision: Decision, ports: list[Output], detected: Array | None, stamp: int
    ) -> Messages:
        """`detected` are the detections, where they share the groups of the tracks' decision."""
        _, groups, _, needed, uuids = decision
        if not (groups and len(needed)):
            return [(port, header_at(stamp, self._frame_id, 0)) for port in ports]
        selections: tuple[Array | None, Array | None] = None, None
        if detected is not None and detected.tobytes() != needed.tobytes():
            is_needed = np.zeros(len(groups.passed), bool)
            is_needed[detected] = is_needed[needed] = True
            tracked, (needed,) = needed, is_needed.nonzero()
            selections = needed.searchsorted(detected), needed.searchsorted(tracked)
        values, own_uuids = groups.objects
        stage = self._space.staged(Objects(values, own_uuids if uuids is None else uuids), needed)
        return convert(stage, header_at(stamp, self._frame_id, len(needed)), ports, selections)
