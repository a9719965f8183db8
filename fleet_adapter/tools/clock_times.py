"""Read a moment as people type it, and write record times as clock times."""

import re
from datetime import date, datetime, time, timedelta, timezone

from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording

_SLACK = 10**9  # ns. A clock time in whole seconds may lie a little outside a bag.
_CLOCK = re.compile(
    r"(?:(?P<day>\d{4}-\d\d-\d\d)[T ]+)?(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? *(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)


def _local(moment: int) -> datetime:
    return datetime.fromtimestamp(moment // 1000 / 1e6, timezone.utc).astimezone()


def time_of_day(moment: int) -> str:
    """Write a time in ns to a tenth of a second, in the local time zone."""
    return f"{_local(moment + 5 * 10**7):%H:%M:%S.%f}"[:-5]


def zone(moment: int) -> str:
    """Name the local time zone at a time in ns, as in "UTC" or "JST (UTC+09:00)"."""
    name, offset = f"{_local(moment):%Z %z}".split()[-2:]
    numeric = f"UTC{offset[:3]}:{offset[3:5]}"
    return name if name == "UTC" else f"{name} ({numeric})" if name.isalpha() else numeric


def _dated(moment: int) -> str:
    return f"{_local(moment + 5 * 10**7):%Y-%m-%d} {time_of_day(moment)}"


def describe_moment(moment: int, recording: Recording) -> str:
    return f"{_dated(moment)} {zone(moment)}, {(moment - recording.start) / 1e9:.1f} s into the bag"


def describe_drive(recording: Recording) -> str:
    start, end = recording.start, recording.end
    first = _dated(start) + ("" if zone(start) == zone(end) else f" {zone(start)}")
    last = _dated(end).removeprefix(first.split()[0] + " ")
    return f"{first} to {last} {zone(end)}, {(end - start) / 1e9:.1f} s"


def find_moment(text: str, recording: Recording) -> int:
    """Turn seconds from the start, epoch seconds or a clock time into a record time in ns."""
    start, end = recording.start, recording.end
    try:
        if clock := _CLOCK.fullmatch(text.strip()):
            meant = _clock_times(clock, start, end)
        else:
            number = round(float(text.strip().removesuffix("s")) * 1e9)
            meant = {start + number if 0 <= number <= end - start + _SLACK else number}
    except (ValueError, OverflowError):
        raise BagError(
            f"--time {text[:100]}: expected seconds from the start (12.5), epoch seconds "
            "(1700000012.5) or a clock time (12:03:41, 12:03:41+09:00, 2024-05-31T12:03:41)"
        ) from None
    inside = sorted(moment for moment in meant if start - _SLACK <= moment <= end + _SLACK)
    extent = f"{recording.path}, which covers {describe_drive(recording)}"
    if not inside:
        hint = ["For another time zone, add its offset, as in 12:03:41+09:00, or set TZ."]
        raise BagError(f"--time {text} is outside {extent}.", *(hint if clock else ()))
    if len(inside) > 1:
        raise BagError(f"--time {text} comes twice in {extent}. Add the date or the UTC offset.")
    return min(max(inside[0], start), end)


def _clock_times(clock: re.Match[str], start: int, end: int) -> set[int]:
    """Give every moment that a clock time could mean.

    Without a date it could be on any day around the ends of the bag, and when summer time ends an
    hour comes twice.
    """
    where = None
    if named := (clock["zone"] or "").upper().replace(":", ""):
        offset = "+0000" if named.isalpha() else named.ljust(5, "0")
        where = datetime.strptime(offset, "%z").tzinfo
    days = {_local(edge).date() + timedelta(step) for edge in (start, end) for step in range(-2, 3)}
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    fraction = round(float(f"0.{clock['fraction'] or 0}") * 1e9)
    return {
        round(datetime.combine(day, of_day).timestamp()) * 10**9 + fraction
        for day in ([date.fromisoformat(clock["day"])] if clock["day"] else days)
        for of_day in (time(hour, minute, second, 0, where, fold=fold) for fold in (0, 1))
    }
