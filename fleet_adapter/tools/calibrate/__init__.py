"""Measure each radar's alignment over whole drives, for `calibrate` and `inspect`."""
