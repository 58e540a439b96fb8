"""Python callables as implementations."""

import pickle
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

from kensan.validation.protocol.messages import Implementation, ProgramError, Reply, Request
from kensan.validation.protocol.replies import verify_reply

#: Takes a request and returns its reply as a dict, whose fields may be lists or NumPy arrays.
type Answer = Callable[[Request], Any]


def in_process(answer: Answer, executor: Executor | None = None) -> Implementation:
    """Call `answer` on each request, here or spread over `executor`, and verify what it returns."""

    def implementation(requests: Sequence[Request]) -> list[Reply]:
        ask = partial(_ask, answer)
        return list(executor.map(ask, requests) if executor else map(ask, requests))

    return implementation


def _ask(answer: Answer, request: Request) -> Reply:
    # The callable may change its argument. Pickling copies a large corpus far faster than deepcopy.
    own_copy = pickle.loads(pickle.dumps(request))
    try:
        reply = answer(own_copy)
    except (Exception, SystemExit) as error:
        cause = f"The implementation raised {type(error).__name__}.\n{traceback.format_exc(limit=-5)}"
        raise ProgramError(cause.rstrip(), request) from error
    return verify_reply(request, reply)
