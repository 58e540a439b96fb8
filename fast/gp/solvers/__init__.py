"""The ways to solve a Gaussian process, behind one interface."""
