"""What every result is built on, and the one path that makes it: prepare, run, label."""
