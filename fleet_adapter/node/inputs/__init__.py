"""RadarObjects with its latch, and RadarTracks: each to the same Objects."""
