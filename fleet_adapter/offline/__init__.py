"""The shell for recordings, and the commands that are built on it."""
