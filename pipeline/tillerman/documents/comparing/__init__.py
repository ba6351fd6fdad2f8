"""Comparing two versions of a workbook, a document or a deck. It runs in the child."""
