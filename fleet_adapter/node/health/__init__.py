"""Turn counters and findings into a status for each radar, and one for the merged output."""
