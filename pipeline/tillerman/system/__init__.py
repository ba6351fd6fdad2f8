"""Threads, cancellation, the network, child processes, and all that differs between systems."""
