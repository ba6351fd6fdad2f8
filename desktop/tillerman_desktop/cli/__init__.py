"""The commands that need no window. Nothing here imports Qt."""
