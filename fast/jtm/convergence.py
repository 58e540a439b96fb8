"""Whether chains agree: convergence diagnostics, and topics matched from chain to chain."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kensan.fast.jtm.state import State, posterior_mean
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array

if TYPE_CHECKING:
    import pandas as pd

MIN_DRAWS = 8


def with_ties_restored(trace: Array) -> Array:
    """Values that only rounding sets apart, made equal.

    The same state under other labels is summed in another order, and ranks would magnify the last bits.
    """
    values, places = np.unique(trace, return_inverse=True)
    is_new = np.diff(values, prepend=-np.inf) > 1e-12 * np.abs(values).max(initial=1)
    return values[is_new][np.cumsum(is_new) - 1][places].reshape(trace.shape)


def diagnostics(traces: dict[str, Array]) -> "pd.DataFrame":
    """A trace that never moves gets NaN, since it shows nothing about mixing."""
    import pandas as pd
    from arviz_stats.base import array_stats

    rows = {}
    for name, trace in traces.items():
        n_chains, n_draws = trace.shape
        if n_draws < MIN_DRAWS:
            raise InputError(f"Diagnostics need {MIN_DRAWS} draws a chain after burn-in, not {n_draws}.")
        rows[name] = {"mean": trace.mean(), "r_hat": np.nan, "ess_bulk": np.nan, "ess_tail": np.nan}
        trace = with_ties_restored(trace)
        chains = trace if n_chains > 1 else trace[0, n_draws % 2 :].reshape(2, -1)
        if np.ptp(trace):
            with np.errstate(divide="ignore", invalid="ignore"):
                rows[name].update(
                    r_hat=float(array_stats.rhat(chains)),
                    ess_bulk=float(array_stats.ess(trace, method="bulk")),
                    ess_tail=float(array_stats.ess(trace, method="tail", prob=(0.05, 0.95))),
                )
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("quantity")


def _root_distributions(state: State) -> Array:
    # Not state.phi, which would then stay in memory for every chain.
    if len(state.corpus.words):
        return np.sqrt(posterior_mean(state.topic_word, state.priors.beta))
    return np.sqrt(posterior_mean(state.topic_tag, state.priors.gamma))


def match_topics(states: Sequence[State], best: int) -> "pd.DataFrame":
    """Match each chain's topics one to one with the best chain's, for the greatest total similarity.

    Similarity is 1 less the Hellinger distance: 1 - sqrt(1 - sum_v sqrt(phi_kv phi'_jv)).
    """
    import pandas as pd
    from scipy.optimize import linear_sum_assignment

    if len(states) < 2:
        raise InputError("Stability compares chains: fit with chains=2 or more.")
    anchor = _root_distributions(states[best])
    matches, similarities = {}, []
    for number, state in enumerate(states):
        topics = matched = np.arange(len(anchor))
        if number != best:
            similarity = 1 - np.sqrt(np.maximum(0, 1 - anchor @ _root_distributions(state).T))
            _, matched = linear_sum_assignment(similarity, maximize=True)
            similarities.append(similarity[topics, matched])
        matches[f"chain_{number}"] = matched
    return pd.DataFrame({"stability": np.mean(similarities, axis=0), **matches}).rename_axis("topic")
