"""For hierarchical_model.py: Gibbs updates of theta and mu, and a Metropolis step on log tau."""

import numpy as np
from serving import serve


def start(data, rng):
    return {"mu": data["y"].mean(), "tau": 5.0}


def sweep(state, data, rng):
    y, sigma, mu, tau = data["y"], data["sigma"], state["mu"], state["tau"]
    precision = 1 / tau**2 + 1 / sigma**2
    theta = rng.normal((mu / tau**2 + y / sigma**2) / precision, precision**-0.5)
    precision = 1 / 5**2 + len(y) / tau**2
    mu = rng.normal(theta.sum() / tau**2 / precision, precision**-0.5)
    squares = ((theta - mu) ** 2).sum()

    def log_density(tau):
        jacobian = np.log(tau)
        return jacobian - np.log1p((tau / 5) ** 2) - len(y) * np.log(tau) - squares / (2 * tau**2)

    proposal = tau * np.exp(0.6 * rng.normal())
    if np.log(rng.random()) < log_density(proposal) - log_density(tau):
        tau = proposal
    return {"mu": mu, "tau": tau, "theta": theta}


if __name__ == "__main__":
    serve(start, sweep)
