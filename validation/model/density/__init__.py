"""A PyMC model as NumPy functions of many states at once."""
