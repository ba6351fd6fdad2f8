"""The text of one page of a PDF, worked out from where its characters are. Start at `text.py`."""
