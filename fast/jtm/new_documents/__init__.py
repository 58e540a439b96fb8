"""Topic proportions and held-out scores for documents that a fit has not seen."""
