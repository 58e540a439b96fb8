"""A third model, from outside the package: the bias of a coin under a beta prior.

Run as a script, it is a program that answers the model's requests, and is off by its argument.
"""

import json
import sys
from functools import partial

import numpy as np
from scipy import stats

from kensan.validation import Catalogue, Check, Declined, Model, Result, Variant, Verdict, read_reals

HEADS, TAILS, PRIOR = 7, 2, 0.5
POSTERIOR = stats.beta(PRIOR + HEADS, PRIOR + TAILS)


def read_draws(request, reply):
    return {"bias": read_reals(reply, "bias", [("draws", request["draws"])])}


def check_draws(context):
    request = {"protocol": 1, "task": "coin.sample", "heads": HEADS, "tails": TAILS, "prior": PRIOR}
    request |= {"draws": 2000, "seed": int(context.rng.integers(2**31))}
    (reply,) = yield [request]
    if isinstance(reply, Declined):
        return Result(Verdict.DECLINED, reply.reason)
    p_value = stats.kstest(reply["bias"], POSTERIOR.cdf).pvalue
    if p_value < context.level:
        return Result(Verdict.FAIL, "The draws are not the posterior's.", p_value=p_value, request=request)
    return Result(Verdict.PASS, "The draws follow the posterior.", p_value=p_value)


def answer(request, extra_heads=0):
    shapes = request["prior"] + request["heads"] + extra_heads, request["prior"] + request["tails"]
    return {"bias": np.random.default_rng(request["seed"]).beta(*shapes, request["draws"]).tolist()}


COIN = Model(
    "coin",
    tasks={"coin.sample": read_draws},
    checks=lambda thorough: [Check("coin.posterior", check_draws, weight=1, essential=True)],
    catalogue=lambda: Catalogue(
        mutants=(Variant("twice", "the heads were counted twice", partial(answer, extra_heads=HEADS)),),
        controls=(Variant("plain", "draws from the beta distribution", answer),),
    ),
)

if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line), int(sys.argv[1]))))
