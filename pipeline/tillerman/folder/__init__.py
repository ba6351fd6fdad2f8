"""Keeping track of what changes in a chat's folder, and taking it back."""
