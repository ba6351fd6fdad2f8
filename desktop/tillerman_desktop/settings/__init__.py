"""The settings, one file for each page."""
