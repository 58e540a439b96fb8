import numpy as np
import pytest

from kensan import InputError
from kensan.inputs.priors import Priors


def test_numbers_become_floats_and_vectors_are_copied():
    beta = np.array([1.0, 2.0])
    priors = Priors(1, beta, [3])
    beta[0] = -1
    assert (type(priors.alpha), priors.beta.tolist(), priors.gamma.tolist()) == (float, [1.0, 2.0], [3.0])


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, [1, 0], [[1]], "much", None])
def test_bad_priors_are_named(value):
    with pytest.raises(InputError, match="beta must be"):
        Priors(1, value, 1)


def test_a_vector_needs_one_value_for_each_component():
    with pytest.raises(InputError, match="gamma has 2 values, but needs one for each tag type: 3"):
        Priors([1, 1], 1, [1, 1]).check_sizes(2, 5, 3)
