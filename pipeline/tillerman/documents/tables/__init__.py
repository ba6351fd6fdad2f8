"""Tables and numbers: parsing them from text, and working out a table's figures."""
