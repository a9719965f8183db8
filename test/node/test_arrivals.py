"""When a message reached its queue, from timestamps that may be missing or wrong."""

import pytest

from fleet_adapter.node.ros import arrivals as module

EPOCH = 1_700_000_000
TICK = 0.05


@pytest.fixture
def queue(monkeypatch):
    def make(clock_error):
        """Return a function that reads the queue at a time, and gives each arrival's error.

        As on Jazzy with Cyclone DDS, `received_timestamp` is the moment of reading.
        """

        def read(now, *arrived):
            monkeypatch.setattr(module, "monotonic", lambda: now)
            errors = []
            for moment in arrived:
                stamp = 0 if clock_error is None else round((EPOCH + clock_error + moment) * 1e9)
                info = {"received_timestamp": round((EPOCH + now) * 1e9), "source_timestamp": stamp}
                errors.append(arrivals.of(info, now) - moment)
            arrivals.earliest = now
            return errors

        monkeypatch.setattr(module, "monotonic", lambda: 0.0)
        monkeypatch.setattr(module, "time", lambda: EPOCH)
        arrivals = module.Arrivals()
        return read

    return make


@pytest.mark.parametrize("error", [0, -37, -0.3, 0.3, 37])
def test_arrival_is_right_within_a_tick_whatever_the_clock(queue, error):
    read = queue(error)
    errors = [e for n in range(1, 21) for e in read(n * TICK, n * TICK - 0.03)]
    errors += read(7, 1.02, 1.07, 6.97)  # After a stall.
    assert max(map(abs, errors)) < (TICK if error else 1e-6)


def test_without_timestamps_a_stall_bounds_the_age(queue):
    read = queue(None)
    assert read(TICK, 0.04) == pytest.approx([0.01])
    assert read(6, 3, 5.9) == pytest.approx([TICK - 3, TICK - 5.9])
    assert read(6 + TICK, 6.04) == pytest.approx([0.01])
