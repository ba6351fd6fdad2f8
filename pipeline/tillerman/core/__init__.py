"""What every other part speaks of: messages, records, events, errors and limits."""
