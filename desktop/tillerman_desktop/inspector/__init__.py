"""The inspector, one file for each tab."""
