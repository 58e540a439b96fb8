"""The models in PyMC, and exact oracles tied to them: slow, obvious and right."""
