"""Importing, exporting and restoring conversations."""
