"""The log joint as a function of the counts and priors, and the fixed point that learns the priors."""
