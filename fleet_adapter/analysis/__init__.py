"""What a recording shows: timing, mounting, tracks and pictures."""
