"""Counters and findings, which every part may record. This imports no other part."""
