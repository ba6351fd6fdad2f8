"""What agents and workflows share: the journal, the clock, the trace, and how a run ends."""
