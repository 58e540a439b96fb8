"""The joint topic model by collapsed Gibbs sampling."""
