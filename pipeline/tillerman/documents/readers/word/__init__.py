"""Rewording a DOCX file for the converter, so that it reads as Word shows it."""
