"""The Theil-Sen trend, with a rank test. It is built on `regression`."""
