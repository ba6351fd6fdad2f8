"""Comparing two versions of a workbook, a document or a deck. It runs in the child.

It is also the guard that checks each edit for losses. So it reads cells, formulas and paragraphs by
code of its own: a fault in code that it shared with an editor would hide itself.
"""
