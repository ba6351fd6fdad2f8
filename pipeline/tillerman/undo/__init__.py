"""Undo: scans of a folder, copies of its files, and taking changes back."""
