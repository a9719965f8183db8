"""Message layouts and their CDR encoding, all from one table of fields."""
