"""Searching a folder's documents by their words and their meaning."""
