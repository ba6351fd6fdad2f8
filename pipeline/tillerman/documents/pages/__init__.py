"""Laying documents, decks and workbooks out as pages. `documents/viewing.py` is the facade."""
