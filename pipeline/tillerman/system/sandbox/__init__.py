"""Confining a command to one folder."""
