"""Forms and bars that several panels share."""
