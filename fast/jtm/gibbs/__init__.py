"""The collapsed Gibbs sampler: its step, dense and sparse weights, and the schedule of a sweep."""
