"""Runs every mutant and control through the checks, and holds the counts against the targets."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import NamedTuple

from scipy.special import bdtrc

from kensan.inputs.errors import InputError
from kensan.validation.core.model import Model
from kensan.validation.core.results import Findings, Result, Verdict
from kensan.validation.core.variants import Variant
from kensan.validation.core.workers import local_workers
from kensan.validation.engine import Settings, run_checks
from kensan.validation.protocol.callables import in_process
from kensan.validation.registry import all_models, find_model

FALSE_ALARM_RATE = Settings.false_alarm_rate
LEVELS = (FALSE_ALARM_RATE, 0.01, 0.05)
#: The targets: the share of runs in which each mutant is caught, and of all in which it is named first.
CAUGHT, NAMED = 0.95, 0.8
MAX_INCONCLUSIVE = 0.01
#: A rate is taken to exceed its target when a count this high would otherwise have a smaller probability.
SURPRISE = 0.005


class Run(NamedTuple):
    model: str
    variant: str
    seed: int
    #: The model itself, or its special case.
    checked_as: str
    #: Only a statistical check can raise a false alarm on one seed and not on another.
    statistical_only: bool = False


class Outcome(NamedTuple):
    verdict: Verdict
    #: The smallest false-alarm rate at which the run would have failed.
    p_value: float
    named: bool
    #: Whether a statistical check took part, so that the run could have raised a false alarm by chance.
    by_chance: bool = True


@dataclass(frozen=True)
class Row:
    """All the runs of one mutant or control."""

    model: str
    name: str
    description: str
    needs_thorough: bool
    mixes: bool
    outcomes: tuple[Outcome, ...]

    def count(self, verdict: Verdict) -> int:
        return sum(outcome.verdict is verdict for outcome in self.outcomes)

    @property
    def named(self) -> int:
        return sum(outcome.named for outcome in self.outcomes)


@dataclass(frozen=True)
class PowerStudy:
    mutants: tuple[Row, ...]
    controls: tuple[Row, ...]

    def alarms(self, level: float) -> tuple[int, int]:
        """How many statistical runs of the controls fail at this false-alarm rate, and of how many."""
        outcomes = [o for row in self.controls if row.mixes for o in row.outcomes if o.by_chance]
        return sum(outcome.p_value < level for outcome in outcomes), len(outcomes)

    def misses(self) -> Iterator[str]:
        """Each target that the study falls short of."""
        for row in self.mutants:
            if (caught := row.count(Verdict.FAIL)) < CAUGHT * len(row.outcomes):
                yield f"{row.name} was caught in only {caught} of {len(row.outcomes)} runs."
        if sum(row.named for row in self.mutants) < NAMED * sum(len(row.outcomes) for row in self.mutants):
            yield f"The right mistake was named first in under {NAMED:.0%} of runs."
        for row in self.controls:
            runs = len(row.outcomes)
            if not row.mixes and row.count(Verdict.INCONCLUSIVE) < runs:
                yield f"{row.name} mixes too slowly to be judged, yet it was."
            if _exceeds(row.count(Verdict.FAIL), runs, FALSE_ALARM_RATE):
                yield f"{row.name} is right, yet it failed {row.count(Verdict.FAIL)} of {runs} runs."
            if row.mixes and _exceeds(row.count(Verdict.INCONCLUSIVE), runs, MAX_INCONCLUSIVE):
                yield f"{row.name} was inconclusive in {row.count(Verdict.INCONCLUSIVE)} of {runs} runs."
        for level in LEVELS:
            if _exceeds(*self.alarms(level), level):
                yield f"There are more false alarms than the stated {level:g}."


def measure_power(
    models: Sequence[str] | None = None,
    *,
    seeds: int = 20,
    control_runs: int = 2000,
    thorough: bool = True,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> PowerStudy:
    """Run every mutant and control through the checks of ``kensan check``.

    :param models: by default, all that have mutants.
    :param seeds: runs of each mutant, and of each slow control.
    :param control_runs: runs shared among the quick controls of each model whose checks are statistical.
    :param thorough: include the mutants that need a thorough run.
    :param seed: the first seed.
    :param executor: by default, a process for each core of this machine.
    :param progress: called with the number of runs done, and of all.
    """
    with_mutants = [model.name for model in all_models() if model.catalogue().mutants]
    models = with_mutants if models is None else models
    if not models or not set(models) <= set(with_mutants):
        raise InputError(f"The models with mutants are {', '.join(with_mutants)}, not {', '.join(models)}.")
    if seeds < 1 or control_runs < 0:
        raise InputError("The study needs at least one seed, and no negative number of control runs.")
    Settings(seed)
    batches = [b for model in models for b in _plan(find_model(model), seeds, control_runs, thorough, seed)]
    outcomes: dict[Run, Outcome] = {}
    with nullcontext(executor) if executor else local_workers() as pool:
        futures = {pool.submit(_run_batch, batch): batch for batch in batches}
        for future in as_completed(futures):
            outcomes.update(zip(futures[future], future.result(), strict=True))
            if progress:
                progress(len(outcomes), sum(map(len, batches)))
    by_variant = defaultdict(list)
    for run in sorted(outcomes):
        by_variant[run.model, run.variant].append(outcomes[run])
    mutants, controls = (
        tuple(
            Row(model, v.name, v.description, v.needs_thorough, v.mixes, tuple(by_variant[model, v.name]))
            for model in models
            for v in getattr(find_model(model).catalogue(), kind)
            if (model, v.name) in by_variant
        )
        for kind in ("mutants", "controls")
    )
    return PowerStudy(mutants, controls)


def judge(model: Model, variant: Variant, seed: int, statistical_only: bool = False) -> Outcome:
    """One run, cut short at the first failure that has been compared with the known mistakes."""
    settings, results = Settings(seed, variant.needs_thorough), []
    for result in _results(model, variant, settings, statistical_only):
        results.append(result)
        if result.verdict is Verdict.FAIL and result.mistakes is not None:
            break
    report = Findings(variant.name, tuple(results), seed, FALSE_ALARM_RATE, settings.thorough, 0)
    scaled = [r.p_value * FALSE_ALARM_RATE / r.level for r in results if r.p_value is not None and r.level]
    first_named = (results[-1].mistakes or ("",))[0]
    p_value = 0 if report.failures else min([1.0, *scaled])
    return Outcome(report.verdict, p_value, first_named.startswith(variant.description), bool(scaled))


def _results(model: Model, variant: Variant, settings: Settings, statistical_only: bool) -> Iterator[Result]:
    """A mutant first meets the main statistical checks alone, at their usual levels, as most fail there."""
    run = partial(run_checks, implementation=in_process(variant.answer, model.tasks), settings=settings)
    if variant in model.catalogue().mutants:
        checks = model.checks(settings.thorough)
        main = [check for check in checks if check.essential and check.weight]
        yield from run(main, total_weight=sum(check.weight for check in checks))
    yield from run(
        [check for check in model.checks(settings.thorough) if check.weight or not statistical_only]
    )


def _plan(model: Model, seeds: int, control_runs: int, thorough: bool, first: int) -> list[tuple[Run, ...]]:
    """Batches of runs. Those of one seed stay together, since they share the oracle's work."""
    mutants, controls, special_case = model.catalogue()
    name, statistical = model.name, any(check.weight for check in model.checks(False))
    quick = [control for control in controls if statistical and not control.slow]
    every_seed = [v for v in mutants + controls if v not in quick and (thorough or not v.needs_thorough)]
    batches = [
        tuple(Run(name, v.name, seed, name) for v in every_seed) for seed in range(first, first + seeds)
    ]
    checked_as = (name, name, name, special_case or name)
    # A seed of its own for each run: some controls draw the very same chain from the same seed.
    runs = (
        Run(name, quick[i % len(quick)].name, first + i, checked_as[i // len(quick) % 4], i >= len(quick))
        for i in range(control_runs if quick else 0)
    )
    return [*batches, *batched(runs, 16)]


def _run_batch(runs: Sequence[Run]) -> list[Outcome]:
    mutants, controls, _ = find_model(runs[0].model).catalogue()
    variants = {variant.name: variant for variant in mutants + controls}
    return [
        judge(find_model(run.checked_as), variants[run.variant], run.seed, run.statistical_only)
        for run in runs
    ]


def _exceeds(count: int, runs: int, rate: float) -> bool:
    return count > 0 and bdtrc(count - 1, runs, rate) < SURPRISE
