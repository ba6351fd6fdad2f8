"""Reading and writing the kinds of file that people keep."""
