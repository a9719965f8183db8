"""The multi-radar adapter for Autoware: RadarObjects in, detections and tracks out."""
