"""Markdown as a PPTX file. `writer.py` leads; the lengths in this package are in points."""
