"""Hold what the old chain sent against what this node sends for the same recording."""
