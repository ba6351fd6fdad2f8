"""Rewording a PPTX file for the converter, so that it reads as PowerPoint shows it."""
