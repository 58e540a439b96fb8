"""Runs a Hypothesis property as a check."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, Phase, Verbosity, configuration, given, seed, settings
from hypothesis.errors import HypothesisException, UnsatisfiedAssumption
from hypothesis.strategies import SearchStrategy

from kensan.validation.core.checks import Check, Context
from kensan.validation.core.results import Result, Verdict

THOROUGH_FACTOR = 5
_MAX_SHRINK_STEPS = 300


class _ShrunkEnough(BaseException):
    """Ends the search, which Hypothesis itself would allow five minutes."""


def property_check[Case](
    name: str, claim: str, cases: SearchStrategy[Case], holds: Callable[[Case], object], examples: int = 30
) -> Check:
    """A check that ``holds(case)`` raises nothing on `examples` cases, or five times as many if thorough.

    `claim` states the property as a sentence without its full stop. A failure shows the ``repr`` of the
    smallest counter-example found.
    """

    def run(context: Context) -> Result:
        passes, shrink_steps = 0, 0
        failure: tuple[str, Exception] | None = None

        @seed(int(context.rng.integers(2**63)))
        @settings(
            max_examples=examples * (THOROUGH_FACTOR if context.thorough else 1),
            phases=(Phase.generate, Phase.shrink),
            database=None,
            derandomize=False,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @given(cases)
        def attempt(case: Case) -> None:
            nonlocal passes, shrink_steps, failure
            shrink_steps += failure is not None
            if shrink_steps > _MAX_SHRINK_STEPS:
                raise _ShrunkEnough
            try:
                holds(case)
            except UnsatisfiedAssumption:
                raise
            except Exception as error:
                failure = repr(case), error
                raise
            passes += 1

        with _scratch_storage():
            try:
                with suppress(_ShrunkEnough):
                    attempt()
            except Exception as error:
                if failure is None and not isinstance(error, HypothesisException):
                    raise  # the strategy broke, which says nothing of the implementation
                if failure is None:
                    return Result(Verdict.INCONCLUSIVE, f"Could not be tried: {claim}. {error}")
        if failure is None:
            return Result(Verdict.PASS, f"{claim}: true in all {passes} generated cases.")
        case, cause = failure
        reason = " ".join(f"{type(cause).__name__}: {cause}".split())
        return Result(Verdict.FAIL, f"{claim}: false for {case}. {reason}")

    return Check(name, run)


@contextmanager
def _scratch_storage() -> Iterator[None]:
    """Hypothesis keeps caches in the working folder even when it has no database."""
    usual = configuration.storage_directory(intent_to_write=False).home_directory
    with TemporaryDirectory() as scratch:
        configuration.set_hypothesis_home_dir(scratch)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(usual)
