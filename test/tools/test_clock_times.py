import time
from datetime import datetime
from types import SimpleNamespace

import pytest

pytest.importorskip("mcap", reason="bags need the pip extra `bags`")
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.clock_times import describe_drive, find_moment


@pytest.fixture(autouse=True)
def _berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def bag(start, seconds):
    start = round(datetime.fromisoformat(start).timestamp() * 10) * 10**8
    return SimpleNamespace(path="bag", start=start, end=start + seconds * 10**9)


MIDNIGHT = "2024-05-31T23:59:30+02:00"


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("12.5", 12.5),
        ("1717192782.5", 12.5),
        ("23:59:42.5", 12.5),
        (" 23:59:42,5 ", 12.5),
        ("0:00:10", 40),
        ("00:00", 30),
        ("22:00:10Z", 40),
        ("22:00:10 UTC", 40),
        ("07:00:10+09:00", 40),
        ("17:00:10-05", 40),
        ("2024-06-01T00:00:10", 40),
        ("2024-06-01 00:00:10", 40),
        ("23:59:29.5", 0),
    ],
)
def test_every_form_gives_the_moment(text, seconds):
    recording = bag(MIDNIGHT, 60)
    assert (find_moment(text, recording) - recording.start) / 1e9 == pytest.approx(seconds)


@pytest.mark.parametrize("text", ["noon", "25:00:00", "nan", "inf", "", "2024-13-01T00:00:10"])
def test_what_is_no_time_is_named(text):
    with pytest.raises(BagError, match="expected seconds from the start"):
        find_moment(text, bag(MIDNIGHT, 60))


@pytest.mark.parametrize("text", ["62", "-5", "12:00:00", "2024-05-31T00:00:10", "1e30"])
def test_a_time_outside_is_told_the_bags_span_and_zone(text):
    span = r"2024-05-31 23:59:30.0 to 2024-06-01 00:00:30.0 CEST \(UTC\+02:00\)"
    with pytest.raises(BagError, match=f"is outside .*{span}"):
        find_moment(text, bag(MIDNIGHT, 60))


def test_a_time_that_comes_twice_is_not_guessed():
    autumn = bag("2024-10-27T02:10:00+02:00", 7200)
    assert describe_drive(autumn).count("(UTC+0") == 2
    for recording, text in (autumn, "02:30:00"), (bag(MIDNIGHT, 90_000), "00:00:10"):
        with pytest.raises(BagError, match="comes twice"):
            find_moment(text, recording)
    assert find_moment("02:30:00+01:00", autumn) == autumn.start + 4800 * 10**9
