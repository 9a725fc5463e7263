"""The report of a result: its page, and the prose that the reports of all families share."""
