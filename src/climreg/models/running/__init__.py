"""The same regression in every window of a record: running trends."""
