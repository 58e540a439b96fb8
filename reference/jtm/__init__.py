"""The joint topic model as PyMC states it, and its exact posterior on tiny corpora."""
