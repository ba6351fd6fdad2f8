"""The XML of a DOCX, as the editing of its text reads and changes it."""
