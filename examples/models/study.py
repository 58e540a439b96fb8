"""Measures ``kensan check model`` on these examples, for the manual.

python study.py false-alarms RUNS [EFFORT]    the right samplers, with a new seed each time
python study.py slips [EFFORT]                each slip below, beside simuk's calibration in the same time

The second needs ``pip install simuk``.
"""

import runpy
import sys
from collections import Counter
from functools import cache, partial
from pathlib import Path
from timeit import timeit

import numpy as np
from scipy import stats
from serving import answer

from kensan.validation import check
from kensan.validation.model.stated import from_pymc

HERE = Path(__file__).parent
EXAMPLES = ["mixture", "hierarchical", "probit", "hmm", "jtm"]
#: The example, the variable whose update goes wrong, and the text of its sampler before and after.
#: The first are right, to show that neither judge fails everything.
SLIPS = [
    *((example, "none", "", "") for example in ("mixture", "hierarchical", "hmm")),
    ("mixture", "weights", "(2 + counts)", "(1 + counts)"),
    ("mixture", "means", "1 / 3**2 +", "1 / 3 +"),
    ("mixture", "variance", "len(y) / 2", "(len(y) - 1) / 2"),
    ("mixture", "variance", "y - means[z]", "y - state['means'][z]"),
    ("mixture", "z", 'np.log(state["weights"]) - ', "-"),
    ("hierarchical", "tau", "jacobian = np.log(tau)", "jacobian = 0"),
    ("hierarchical", "mu", "len(y) / tau**2", "(len(y) - 1) / tau**2"),
    ("hmm", "z", "np.array([0.8, 0.2])", "np.array([0.5, 0.5])"),
    ("hmm", "z", "transitions[:, z[t]]", "transitions[z[t]]"),
    ("hmm", "transitions", "2 * z[:-1] + z[1:]", "z[:-1] + 2 * z[1:]"),
]


@cache
def model(example, effort):
    return from_pymc(HERE / f"{example}_model.py", effort=effort)


def sampler(example, right="", wrong=""):
    names = {"__name__": example}
    exec((HERE / f"{example}_sampler.py").read_text().replace(right, wrong), names)
    return partial(answer, start=names["start"], sweep=names["sweep"])


def false_alarms(runs, effort=1.0):
    verdicts = Counter()
    for seed in range(int(runs)):
        example = EXAMPLES[seed % len(EXAMPLES)]
        report = check(model(example, effort), sampler(example), seed=seed)
        verdicts[str(report.verdict)] += 1
        print(seed, example, report.verdict, report["model.invariance"].p_value, dict(verdicts), flush=True)


def slips(effort=1.0):
    for example, variable, right, wrong in SLIPS:
        program = sampler(example, right, wrong)
        report = check(model(example, effort), program)
        named = any(f"update of {variable}" in (failure.where or "") for failure in report.failures)
        found = calibration(example, program, report.seconds)
        print(example, variable, f"{report.seconds:.0f} s", report.verdict, named, *found, flush=True)


def calibration(example, program, seconds, draws=50, thin=4):
    """simuk's ranks, with `program` in place of ``pm.sample``, and a Kolmogorov-Smirnov test of each.

    Only the sampler's time counts against `seconds`. Discrete variables are left out, as simuk does not break
    ties, and a mixture's components are sorted, as their labels do not switch.
    """
    import simuk
    from arviz_base import extract, from_dict

    pm_model = runpy.run_path(str(HERE / f"{example}_model.py"))["model"]
    given = {each.name: each.get_value() for each in pm_model.data_vars}
    rng = np.random.default_rng(0)

    def sample(data):
        request = {"task": "model.sample", "data": given | data, "seed": rng.integers(2**31)}
        return program(request | {"burn_in": 100, "draws": draws, "thin": thin})

    class Calibration(simuk.SBC):
        def _get_posterior_samples(self, data):
            posterior = from_dict({"posterior": {name: x[None] for name, x in sample(data).items()}})
            return extract(posterior, keep_dataset=True)

    def unlabelled(name, x):
        return np.sort(x) if example == "mixture" and np.ndim(x) else x

    own = {rv.name: pm_model.rvs_to_values[rv].data for rv in pm_model.observed_RVs}
    number = int(seconds / (timeit(partial(sample, own), number=10) / 10))
    study = Calibration(pm_model, num_simulations=number, seed=0, transform=unlabelled, progress_bar=False)
    study.var_names = [name for name in study.var_names if name != "z"]
    study.run_simulations()
    ranks = np.hstack(
        [x.values.reshape(number, -1) for x in study.simulations["prior_sbc"].data_vars.values()]
    )
    p_value = stats.kstest((ranks + rng.random(ranks.shape)) / (draws + 1), "uniform").pvalue.min() * len(
        ranks.T
    )
    return "simuk:", "fail" if p_value < 0.001 else "pass", number, f"{p_value:.2g}"


if __name__ == "__main__":
    {"false-alarms": false_alarms, "slips": slips}[sys.argv[1]](*map(float, sys.argv[2:]))
