"""Reading, editing and recalculating XLSX and XLSM files, in the supervised child."""
