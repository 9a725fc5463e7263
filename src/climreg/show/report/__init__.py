"""The report: its page, and the prose that it adds to a summary."""
