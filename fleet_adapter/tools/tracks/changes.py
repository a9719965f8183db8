"""Read the changes of settings that the node logged while a bag was recorded."""

import re
from collections.abc import Iterator

from tqdm import tqdm

from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.storage import Channel

LOG = "rcl_interfaces/msg/Log"

# The text of `config.notes.live_change`, up to the end of the string that holds it.
_CHANGE = re.compile(rb"setting changed: (\S+ from [^\0]+ to [^\0]+)\0")


def changed_settings(recording: Recording) -> Iterator[tuple[int, str]]:
    """Yield the record time in ns of each change, and words such as `timeout from 1.0 to 2.0`."""
    logs = [Channel(topic, LOG) for topic in recording.topics(LOG)]
    total = sum(recording.counts[channel] for channel in logs)
    lines = tqdm(recording.read(logs), total=total, unit=" log lines", leave=False, disable=None)
    for _, time, data in lines:
        if found := _CHANGE.search(data):
            yield time, found[1].decode(errors="replace")
