"""Every mutant of the topic model, and the right look-alikes that must pass."""

from functools import partial
from typing import Any

import numpy as np

from kensan.validation.core.variants import Variant
from kensan.validation.jtm.mutants import sampling
from kensan.validation.jtm.mutants.formulas import FORMULA_MUTANTS
from kensan.validation.jtm.mutants.sampling import switched, with_switches
from kensan.validation.jtm.mutants.uncollapsed import sample_gibbs, sample_nuts, sample_parameters
from kensan.validation.jtm.oracle import right_answer
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Answer, Request


def _with_sampler(sample: Answer, advances: bool, request: Request) -> dict[str, Any]:
    if request["task"] == "jtm.advance" and not advances:
        return {"unsupported": "it only samples"}
    return sample(request) if "seed" in request else right_answer(request)


def _sample_counts(request: Request) -> dict[str, Any]:
    topics = np.hstack(list(with_switches({}, request).values()))
    return Problem.from_request(request).counts(topics)._asdict()


def _control(name: str, description: str, sample: Answer, advances: bool = True, **flags: bool) -> Variant:
    return Variant(name, description, partial(_with_sampler, sample, advances), **flags)


MUTANTS = (*sampling.STEP_MUTANTS, *sampling.PRIOR_MUTANTS, *sampling.SCALE_MUTANTS, *FORMULA_MUTANTS)

CONTROLS = (
    switched("plain", "collapsed Gibbs, token by token", {}),
    _control("random-scan", "tokens visited at random", partial(with_switches, {"random_scan": True}), False),
    switched("length-kept", "the document-length denominator kept", {"length_denominator": True}),
    switched("priors-folded", "priors folded into the count tables", {"priors_in_tables": True}),
    _control("counts", "collapsed Gibbs, replying with counts", _sample_counts, False),
    _control("partially-collapsed", "phi and psi drawn, theta collapsed", partial(sample_gibbs, True)),
    _control("uncollapsed", "theta, phi and psi drawn", partial(sample_gibbs, False), False),
    _control("parameters", "uncollapsed, replying with the parameters", sample_parameters, False),
    _control("nuts", "NUTS on theta, phi and psi", sample_nuts, False, slow=True),
    switched("lazy", "one sweep in 300 is carried out", {"sweep_chance": 1 / 300}, slow=True, mixes=False),
)
