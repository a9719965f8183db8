"""The manager run on a bag, as tables: every report with its fate, and every status."""
