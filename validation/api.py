"""Checks anyone's implementation: a command, or Python callables."""

import os
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

from kensan.inputs.errors import InputError
from kensan.validation.core.model import Model
from kensan.validation.core.relaxations import Relaxations, as_patterns
from kensan.validation.core.results import Result, Verdict
from kensan.validation.engine import Settings, run_checks
from kensan.validation.protocol.callables import in_process
from kensan.validation.protocol.messages import Answer, Implementation, ProgramError, Request
from kensan.validation.protocol.program import DEFAULT_LIMITS, THOROUGH_LIMITS, Program
from kensan.validation.registry import find_model
from kensan.validation.reports import wording
from kensan.validation.reports.report import Report

type Command = Sequence[str | os.PathLike[str]] | os.PathLike[str]


def check(
    model: Any,
    implementation: Command | Answer | None = None,
    *,
    seed: int = 0,
    thorough: bool = False,
    false_alarm_rate: float = 0.001,
    precision: str = "float64",
    jitter: float = 0.0,
    tolerate: float = 0.0,
    skip: str | Sequence[str] = (),
    own_data: bool = False,
    timeout: float | None = None,
    executor: Executor | None = None,
    progress: Callable[[Result, int], None] | None = None,
    **tasks: Answer,
) -> Report:
    """Put an implementation of `model` (such as ``"jtm"``, ``"lda"`` or ``"gp"``) through the checks.

    `model` may also be any ``pm.Model``, a function that returns one, or a file that defines ``model``.
    Give the implementation in one of three ways. A callable takes a request as a dict and returns the reply::

        check("jtm", ["./sampler", "--quiet"])            # a command, run without a shell
        check("jtm", answer)                              # one callable for every request
        check("jtm", sample=sample, log_joint=log_joint)  # one for each task; the others are declined

    :param false_alarm_rate: how often, at most, the whole run fails a right implementation.
    :param precision: ``"float32"`` for a program that computes in single precision.
    :param jitter: what a GP adds to the diagonal, so that the oracle does too.
    :param tolerate: an approximate sampler passes if its bias is shown to be under this many posterior sds.
    :param skip: leave out the checks whose names hold this text, or any of these. ``*`` stands for anything.
    :param own_data: send a PyMC model's own data only, for a program that has them built in.
    :param timeout: the seconds that a command may take over one reply.
    :param executor: spreads a callable's requests over threads, processes or a cluster.
    :param progress: called with each result as it is reached, and the number of checks.
    :raises ProgramError: if the implementation breaks the protocol, or never answers some task properly.
    """
    start = time.perf_counter()
    relaxations = Relaxations(precision, jitter, tolerate, as_patterns(skip))
    settings = Settings(seed, thorough, false_alarm_rate, relaxations)
    model = find_model(model, own_data)
    checks = model.chosen_checks(thorough, relaxations)
    if (implementation is None) == (not tasks):
        raise InputError("Give either a command, or one callable, or callables by task such as sample=...")
    answering: Implementation
    if implementation is None or callable(implementation):
        if timeout is not None:
            raise InputError("A timeout applies to a command only: a callable cannot be stopped.")
        answer = _by_task(model, tasks) if implementation is None else implementation
        answering = in_process(answer, model.tasks, executor)
        subject = ", ".join(map(_name, tasks.values() or [implementation]))
    else:
        if executor is not None:
            raise InputError("An executor applies to callables only: a command is started once a round.")
        answering = program = _program(implementation, model, thorough, timeout)
        subject = shlex.join(program.command)
    results: dict[str, Result] = {}
    try:
        for result in run_checks(checks, answering, settings):
            results[result.name] = result
            if progress:
                progress(result, len(checks))
    except ProgramError as error:
        # A wrong formula is often why a program breaks later, on a harder problem.
        failures = (result for result in results.values() if result.verdict is Verdict.FAIL)
        if len(results) < len(checks) and (failed := next(failures, None)):
            error.cause += f"\n\nBefore that, it had failed {failed.name}: {wording.account(failed)}"
        raise
    in_order = tuple(results[each.name] for each in checks)
    seconds = time.perf_counter() - start
    return Report(
        f"kensan check {model.name}: {subject}",
        in_order,
        seed,
        false_alarm_rate,
        thorough,
        seconds,
        relaxations,
    )


def _program(command: Command, model: Model, thorough: bool, timeout: float | None) -> Program:
    words = [command] if isinstance(command, str | os.PathLike) else command
    if not (isinstance(words, Sequence) and words and all(isinstance(w, str | os.PathLike) for w in words)):
        raise InputError(f'A command is a list of strings, such as ["node", "gp.js"], not {command!r:.80}.')
    limits = THOROUGH_LIMITS if thorough else DEFAULT_LIMITS
    limits = limits if timeout is None else replace(limits, seconds=timeout)
    return Program(tuple(os.fspath(word) for word in words), model.tasks, limits)


def _by_task(model: Model, tasks: Mapping[str, Answer]) -> Answer:
    known = {task.rpartition(".")[2]: task for task in model.tasks}
    for name, function in tasks.items():
        if name not in known:
            raise InputError(
                f"{name!r} is no option, and no task of {model.name}: these are {', '.join(known)}."
            )
        if not callable(function):
            raise InputError(f"{name} must be a callable that takes a request, not {function!r:.80}.")
    return partial(_dispatch, {known[name]: function for name, function in tasks.items()})


def _dispatch(tasks: Mapping[str, Answer], request: Request) -> Any:
    task = request["task"]
    if task not in tasks:
        return {"unsupported": f"no callable was given for {task.rpartition('.')[2]}"}
    reply = tasks[task](request)
    return {"value": reply} if isinstance(reply, float) else reply


def _name(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)
