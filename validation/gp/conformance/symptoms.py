"""What the wrong numbers show by themselves: their direction, their pattern, and the parameter they fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kensan.inputs.parameters import Array
from kensan.validation.core.relaxations import Relaxations
from kensan.validation.gp.conformance.axes import PLAIN
from kensan.validation.gp.conformance.cases import Attempt, kind_of
from kensan.validation.gp.conformance.faults import Fault
from kensan.validation.gp.conformance.oracle import PREDICTED, right_answers

_SAMPLE = 12
#: An account of an error must leave no more than this share of it unexplained.
_UNEXPLAINED = 1e-3
_MOST_POINTS_FITTED = 100
#: An error of so many tolerances is known to several digits.
_CLEAR = 1e4


def symptom(fault: Fault) -> str | None:
    """A sentence on how the example's quantity is wrong, if the fault's other failures bear it out."""
    if fault.example.broken:
        return None
    alike = (a for a in fault.failures if fault.axis in (None, a.case.axis) and a is not fault.example)
    pairs = [(a, name) for a in alike for name in a.wrong if kind_of(name) == fault.kind]
    pairs = [(a, name) for a, name in pairs if a.excesses[name] > _CLEAR] or pairs
    sample = [(fault.example, fault.quantity), *pairs[:: len(pairs) // _SAMPLE + 1]]
    found = [
        _short_numbers(sample),
        _regular_error(sample),
        _other_parameter(fault),
        _wrong_entries(*sample[0]),
    ]
    return next(filter(None, found), None) or _direction(sample)


def _short_numbers(sample: list[tuple[Attempt, str]]) -> str | None:
    numbers = np.concatenate([a.answers[name].ravel()[:10] for a, name in sample])
    rights = np.concatenate([a.right[name].value.ravel()[:10] for a, name in sample])
    for digits in range(2, 12):
        for style, words in (("g", "significant digits"), ("f", "decimals")):
            if all(n == float(f"{right:.{digits}{style}}") for n, right in zip(numbers, rights, strict=True)):
                return f"It is rounded to {digits} {words}; print at least 12 significant digits."
    return None


def _regular_error(sample: list[tuple[Attempt, str]]) -> str | None:
    """A factor or a term that is constant, or in proportion to something in the request."""
    observed, right, measures = [], [], []
    for attempt, name in sample:
        problem, wrong = attempt.case.problem, _wrong(attempt, name)
        known: dict[str, Any] = {"": 1, "n": len(problem.x), "the noise variance": problem.noise_variance}
        parameter = name.removeprefix("gradient.")
        known["the parameter"] = problem.kernel.parameters.get(parameter, np.nan)
        known["the kernel's variance"] = getattr(problem.kernel.leaves[0], "variance", np.nan)
        measures.append(
            {words: np.broadcast_to(size, wrong.shape)[wrong][:20] for words, size in known.items()}
        )
        observed.append(attempt.answers[name][wrong][:20])
        right.append(attempt.right[name].value[wrong][:20])
    given, expected = np.concatenate(observed), np.concatenate(right)
    if len(given) < 3:
        return None
    if not given.any():
        return "It is zero where it is wrong."
    with np.errstate(all="ignore"):
        for words in measures[0]:
            size = np.concatenate([measure[words] for measure in measures])
            for way, factor in (("times", given / expected / size), ("divided by", given / expected * size)):
                if _steady(factor) and (not _steady(size) if words else _steady(factor - 1)):
                    times = (
                        ""
                        if words and abs(factor[0] - 1) < 1e-6
                        else f"{factor[0]:.{9 if abs(factor[0] - 1) < 1e-3 else 4}g} times "
                    )
                    return f"It is {times}the right value{f' {way} {words}' if words else ''}."
            if _steady(term := (given - expected) / size) and not (words and _steady(size)):
                amount = f"{abs(term[0]):.4g}{' times ' * bool(words)}{words}".removeprefix("1 times ")
                return f"It is too {'high' if term[0] > 0 else 'low'} by {amount}."
    return f"It is {given[0]:.4g} wherever it is wrong." if _steady(given) else None


def _steady(values: Array) -> bool:
    return bool(np.ptp(values) < _UNEXPLAINED * abs(values[0]))


def _wrong(attempt: Attempt, name: str) -> Array:
    return abs(attempt.answers[name] - attempt.right[name].value) > attempt.right[name].tolerance


def _other_parameter(fault: Fault) -> str | None:
    example = fault.example
    problem, names = example.case.problem, [name for name in PREDICTED[:2] if name in example.answers]
    if fault.kind == "value":
        names = list(example.answers)
    if fault.kind not in names or sum(example.answers[name].size for name in names) < 3:
        return None
    for parameter, value in ({"noise_variance": problem.noise_variance} | problem.kernel.parameters).items():
        factor, missed = fitted(example, parameter, names)
        if missed < _UNEXPLAINED:
            first = np.ravel(value)[0]
            change = (
                f"{first * factor:.4g}, not"
                if abs(factor - 1) > 1e-3
                else f"{first * (factor - 1):+.3g} from"
            )
            return f"The reply is right for a {parameter} of {change} {first:.4g}."
    return None


def fitted(attempt: Attempt, parameter: str, names: Sequence[str]) -> tuple[float, float]:
    """The factor on a parameter that best reproduces the named answers, and the share of their error left."""
    problem = attempt.case.problem
    if len(problem.x) + len(problem.x_new) > _MOST_POINTS_FITTED:
        return 1.0, 1.0

    def errors(log_factor: float) -> Array:
        if parameter == "noise_variance":
            other = replace(problem, noise_variance=problem.noise_variance * np.exp(log_factor))
        else:
            value = np.exp(log_factor) * np.array(problem.kernel.parameters[parameter])
            other = replace(problem, kernel=problem.kernel.with_parameters({parameter: value}))
        right = right_answers(other, set(names), attempt.case.relaxations.jitter)
        return np.concatenate(
            [np.ravel(right[n] - attempt.answers[n]) / attempt.right[n].tolerance for n in names]
        )

    log_factor, start = 0.0, errors(0.0)
    try:
        for _ in range(12):  # Gauss and Newton's method
            here = errors(log_factor)
            slope = (errors(log_factor + 1e-4) - here) / 1e-4
            log_factor -= float(np.clip(slope @ here / (slope @ slope + 1e-300), -2, 3))
        return float(np.exp(log_factor)), float(np.linalg.norm(errors(log_factor)) / np.linalg.norm(start))
    except np.linalg.LinAlgError:
        return 1.0, 1.0


def _wrong_entries(attempt: Attempt, name: str) -> str | None:
    wrong, (right, tolerance) = _wrong(attempt, name), attempt.right[name]
    if wrong.size < 2:
        return None
    if abs(np.sort(attempt.answers[name], None) - np.sort(right, None)).max() <= tolerance:
        return "Its entries are right, but in another order."
    if wrong.ndim == 2:
        if not wrong.diagonal().any():
            sides = [side for side, part in (("above", np.triu), ("below", np.tril)) if part(wrong).any()]
            return f"Only entries {'off' if len(sides) > 1 else sides[0]} the diagonal are wrong."
        return "Only its diagonal is wrong." if wrong.sum() == wrong.trace() else None
    start = int(wrong.argmax())
    if start and wrong[start:].all() and attempt.excesses[name] > _CLEAR and (len(wrong) > 4 or "." in name):
        return f"Only its entries from [{start}] on are wrong."
    return None


def _direction(sample: list[tuple[Attempt, str]]) -> str | None:
    errors = np.concatenate([(a.answers[name] - a.right[name].value)[_wrong(a, name)] for a, name in sample])
    if len(errors) > 5 and abs(np.sign(errors).mean()) == 1:
        return f"It is too {'high' if errors[0] > 0 else 'low'}."
    return None


def excusing(attempts: Sequence[Attempt]) -> tuple[Relaxations, str] | None:
    """The relaxations under which most of the first failures would pass, and a sentence that says so."""
    failures = [a for a in attempts if a.wrong and not a.broken and a.case.problem.inducing is None]
    failures = failures[:_SAMPLE] or [a for a in attempts if a.wrong and not a.broken][:_SAMPLE]
    if not failures:
        return None
    given = failures[0].case.relaxations
    widespread = [
        bool(a.wrong) for a in attempts if a.case.axis is PLAIN and a.case.task == failures[0].case.task
    ]
    for relaxations in _candidates(failures, given, 2 * sum(widespread) > len(widespread)):
        newly_single = relaxations.single and not given.single
        excesses = [
            max(a.right[name].excess(answer) for name, answer in a.answers.items())
            for a in (failure.under(relaxations) for failure in failures)
        ]
        # An error that only just fits single precision's tolerance is too large for rounding.
        if sum(excess <= (0.2 if newly_single else 1) for excess in excesses) > max(1, 0.7 * len(failures)):
            causes = [f"adds {relaxations.jitter:g} to the diagonal"] * (relaxations.jitter != given.jitter)
            causes += ["computes in single precision"] * newly_single
            options = " ".join(replace(relaxations, skip=()).options())
            return relaxations, f"If the program {' and '.join(causes)} on purpose, check it with {options}."
    return None


def _candidates(failures: list[Attempt], given: Relaxations, widespread: bool) -> Iterator[Relaxations]:
    added = [
        (fitted(a, "noise_variance", list(a.answers))[0] - 1) * a.case.problem.noise_variance
        for a in failures[:5]
    ]
    jitter = given.jitter + float(np.median(added))
    jitters = dict.fromkeys(float(f"{jitter:.{digits}g}") for digits in (1, 2, 3, 5, 8) if jitter > 0)
    yield from (replace(given, jitter=each) for each in jitters)
    if failures[0].case.problem.inducing is not None:
        yield from (replace(given, jitter=10.0**-power) for power in range(3, 11))
    # Single precision spoils every problem, a little, and no change in the noise makes up for it.
    if not given.single and widespread:
        first = failures[0]
        if (
            sum(map(np.size, first.answers.values())) < 3
            or fitted(first, "noise_variance", list(first.answers))[1] > 1e-5
        ):
            yield from (replace(given, precision="float32", jitter=each) for each in (given.jitter, *jitters))
