"""The default test, which allows for serial correlation. docs/methods.md explains it."""
