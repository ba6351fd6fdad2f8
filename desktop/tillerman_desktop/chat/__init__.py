"""The transcript, the composer and what surrounds them."""
