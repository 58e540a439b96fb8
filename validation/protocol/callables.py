"""Python callables as implementations."""

import pickle
import traceback
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

from kensan.validation.protocol.messages import Answer, Broken, Implementation, Reply, Request, Tasks
from kensan.validation.protocol.replies import verify_reply


def in_process(
    answer: Answer, tasks: Tasks | None = None, executor: Executor | None = None
) -> Implementation:
    """Call `answer` on each request, here or spread over `executor`.

    Its replies are verified as `tasks` says or, without those, passed on as they are.
    """

    def implementation(requests: Sequence[Request]) -> list[Reply]:
        ask = partial(_ask, answer, tasks)
        return list(executor.map(ask, requests) if executor else map(ask, requests))

    return implementation


def _ask(answer: Answer, tasks: Tasks | None, request: Request) -> Reply:
    # The callable may change its argument. Pickling copies a large corpus far faster than deepcopy.
    own_copy = pickle.loads(pickle.dumps(request))
    try:
        reply = answer(own_copy)
    except (Exception, SystemExit) as error:
        cause = f"It raised {traceback.format_exception_only(error)[-1].strip()[:300]}"
        return Broken(cause, "".join(traceback.format_tb(error.__traceback__, limit=-3)).rstrip())
    return verify_reply(tasks, request, reply) if tasks else reply
