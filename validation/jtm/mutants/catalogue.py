"""Every mutant of the topic model, and the right look-alikes that must pass."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kensan.validation.core.variants import Variant
from kensan.validation.jtm.mutants.formulas import FORMULA_MUTANTS
from kensan.validation.jtm.mutants.sampling import PRIOR_MUTANTS, SCALE_MUTANTS, STEP_MUTANTS, with_switches
from kensan.validation.jtm.mutants.uncollapsed import sample_gibbs, sample_nuts
from kensan.validation.jtm.oracle import right_answer
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Request


def _with_sampler(
    sample: Callable[[Request], dict[str, Any]], advances: bool, request: Request
) -> dict[str, Any]:
    if request["task"] == "jtm.advance" and not advances:
        return {"unsupported": "it only samples"}
    return sample(request) if "seed" in request else right_answer(request)


def _sample_counts(request: Request) -> dict[str, Any]:
    topics = np.hstack(list(with_switches({}, request).values()))
    return Problem.from_request(request).counts(topics)._asdict()


def _control(
    name: str,
    description: str,
    sample: Callable[[Request], dict[str, Any]],
    advances: bool = True,
    **flags: bool,
) -> Variant:
    return Variant(name, description, partial(_with_sampler, sample, advances), **flags)


MUTANTS = STEP_MUTANTS + PRIOR_MUTANTS + SCALE_MUTANTS + FORMULA_MUTANTS

CONTROLS = (
    _control("plain", "collapsed Gibbs, token by token", partial(with_switches, {})),
    _control("random-scan", "tokens visited at random", partial(with_switches, {"random_scan": True}), False),
    _control(
        "length-kept",
        "the document-length denominator kept",
        partial(with_switches, {"length_denominator": True}),
    ),
    _control(
        "priors-folded",
        "priors folded into the count tables",
        partial(with_switches, {"priors_in_tables": True}),
    ),
    _control("counts", "collapsed Gibbs, replying with counts", _sample_counts, False),
    _control("partially-collapsed", "phi and psi drawn, theta collapsed", partial(sample_gibbs, True, False)),
    _control("uncollapsed", "theta, phi and psi drawn", partial(sample_gibbs, False, False), False),
    _control(
        "parameters", "uncollapsed, replying with the parameters", partial(sample_gibbs, False, True), False
    ),
    _control("nuts", "NUTS on theta, phi and psi", sample_nuts, False, slow=True),
    _control(
        "lazy",
        "one sweep in 300 is carried out",
        partial(with_switches, {"sweep_chance": 1 / 300}),
        slow=True,
        mixes=False,
    ),
)
