"""Replacing a passage of a DOCX or a PPTX: read its stories, find it, plan steps, apply them."""
