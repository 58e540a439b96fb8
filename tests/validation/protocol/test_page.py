"""The manual's page on the protocol says what the code does."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from kensan.inputs import kernels
from kensan.reference.gp import precise
from kensan.reference.jtm import collapsed
from kensan.validation.gp import adapter
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.program import DEFAULT_LIMITS, THOROUGH_LIMITS
from kensan.validation.protocol.replies import verify_reply
from kensan.validation.registry import all_models

TASKS = {name: read for model in all_models() for name, read in model.tasks.items()}
PAGE = (Path(__file__).parents[3] / "docs" / "protocol.md").read_text(encoding="utf-8")


def exchange(task):
    section = PAGE.partition(f"### `{task}`")[2].partition("\n##")[0]
    request, *replies = map(json.loads, re.findall(r"^\{.*\}$", section, re.MULTILINE))
    assert request["task"] == task
    return request, [verify_reply(TASKS, request, reply) for reply in replies]


def right_reply(request):
    if "mean" in request or "inducing" in request:
        return verify_reply(TASKS, request, adapter.answer(request))
    if request["task"].startswith("gp."):
        data = np.array(request["x"]), np.array(request["y"])
        given = kernels.from_json(request["kernel"]), request["noise_variance"], *data
        if "x_new" not in request:
            return {"value": precise.log_marginal_likelihood(*given), "gradient": precise.gradient(*given)}
        mean, covariance = precise.predict(*given, np.array(request["x_new"]))
        return {"mean": mean, "variance": np.diag(covariance), "covariance": covariance}
    problem = Problem.from_request(request)
    state = problem.corpus, problem.n_topics, problem.priors, request["word_topics"], request["tag_topics"]
    return {
        "jtm.log_joint": {"value": collapsed.log_joint(*state)},
        "jtm.estimates": collapsed.estimates(*state)._asdict(),
        "jtm.update_priors": vars(collapsed.update_priors(*state)),
    }[request["task"]]


def assert_same(shown, right):
    assert shown.keys() == right.keys()
    for name, value in shown.items():
        if isinstance(value, dict):
            assert_same(value, right[name])
        else:
            np.testing.assert_allclose(value, right[name], rtol=1e-12)


@pytest.mark.parametrize("task", [task for task in TASKS if task not in ("jtm.sample", "jtm.advance")])
def test_each_reply_shown_is_right(task):
    request, (reply,) = exchange(task)
    assert_same(reply, right_reply(request))


def test_the_three_forms_of_draws():
    request, (assignments, counts, parameters) = exchange("jtm.sample")
    topics = np.hstack([assignments["word_topics"], assignments["tag_topics"]])
    assert_same(counts, Problem.from_request(request).counts(topics)._asdict())
    assert all((rows.sum(axis=-1) == 1).all() for rows in parameters.values())


@pytest.mark.parametrize("name", [*kernels.TYPES, "columns"])
def test_each_kernel_has_a_row_with_its_parameters(name):
    parameters = ", ".join(f"`{each}`" for each in getattr(kernels.TYPES.get(name), "names", ()))
    assert f"| `{name}` | {parameters}" in PAGE


def test_the_limits_are_the_stated_ones():
    assert f"| {DEFAULT_LIMITS.seconds} s | {THOROUGH_LIMITS.seconds} s |" in PAGE
    assert f"| {DEFAULT_LIMITS.mebibytes} MiB | {THOROUGH_LIMITS.mebibytes} MiB |" in PAGE
