"""The right reply to each task that has only one, from the reference."""

from typing import Any

from kensan.reference.jtm import collapsed
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Request


def right_answer(request: Request, problem: Problem | None = None) -> dict[str, Any]:
    """Give the request's `problem` if it is at hand."""
    problem = problem or Problem.from_request(request)
    state = *problem.parts, request["word_topics"], request["tag_topics"]
    if request["task"] == "jtm.log_joint":
        return {"value": collapsed.log_joint(*state)}
    if request["task"] == "jtm.estimates":
        return collapsed.estimates(*state)._asdict()
    return vars(collapsed.update_priors(*state))
