"""Changing a document in place. All of it runs in the supervised child."""
