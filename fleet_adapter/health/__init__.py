"""From counters and a time to a status."""
