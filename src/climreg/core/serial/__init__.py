"""The default test, which allows for serial correlation. See "The serial test" in docs/methods.md.

`bands` measures where the power of a series lies, with the transform in `cosines`. `spectrum`
places a design among those bands, and `noise` lists the models of the noise. `sandwich` joins them
into tests, with its inner loop in `weighing`. `shapes` looks for signs that the model is wrong.
"""
