"""The XML of a PPTX, as the editing of its text reads and changes it."""
