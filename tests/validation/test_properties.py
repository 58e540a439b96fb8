import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume
from hypothesis import strategies as st

from kensan.validation.core.checks import Context
from kensan.validation.core.properties import property_check
from kensan.validation.core.results import Verdict

NUMBERS = st.integers(0, 10**6)


def run(holds, cases=NUMBERS, seed=0, thorough=False):
    check = property_check("demo", "Numbers are small", cases, holds, examples=20)
    return check.run(Context(np.random.default_rng(seed), 0.0, thorough))


def test_a_failure_names_the_shrunk_counter_example():
    def holds(number):
        if number >= 1234:
            raise ArithmeticError("too\nlarge")

    result = run(holds)
    assert result.verdict is Verdict.FAIL
    assert result.summary == "Numbers are small: false for 1234. ArithmeticError: too large"


def test_the_seed_decides_the_cases_and_thorough_tries_more():
    def cases_tried(**options):
        seen = []
        assert run(seen.append, **options).verdict is Verdict.PASS
        return seen

    assert cases_tried(seed=1) == cases_tried(seed=1) != cases_tried(seed=2)
    assert (len(cases_tried()), len(cases_tried(thorough=True))) == (20, 100)


def test_a_property_that_was_never_tried_is_no_pass():
    assert run(lambda number: assume(False)).verdict is Verdict.INCONCLUSIVE


def test_a_broken_strategy_is_not_blamed_on_the_implementation():
    with pytest.raises(ZeroDivisionError):
        run(lambda number: None, NUMBERS.map(lambda number: number / 0))


def test_shrinking_is_cut_short():
    calls = []

    def holds(numbers):
        calls.append(numbers)
        assert len(set(numbers)) < 60

    assert run(holds, st.lists(NUMBERS, min_size=100, max_size=100)).verdict is Verdict.FAIL
    assert len(calls) <= 320


def test_nothing_is_left_in_the_working_folder(tmp_path):
    script = (
        "import numpy, hypothesis.strategies as st\n"
        "from kensan.validation.core.checks import Context\n"
        "from kensan.validation.core.properties import property_check\n"
        "check = property_check('demo', 'Claim', st.text(), lambda text: 1 / (len(text) < 2))\n"
        "print(check.run(Context(numpy.random.default_rng(0), 0.0, False)).verdict)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("fail\n", "")
    assert not list(tmp_path.iterdir())
