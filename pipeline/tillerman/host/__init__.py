"""Settings and secrets, wired into what both front ends call."""
