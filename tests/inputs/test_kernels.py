import json

import numpy as np
import pytest

from kensan import InputError, kernels
from kensan.inputs import hyperpriors, means

SEASON = kernels.RBF(2, [1, 3]) * kernels.Periodic(period=12, columns="month", fixed=["variance", "period"])
MIXED = SEASON + kernels.PRML() * (kernels.Linear() + kernels.Basis(covariance=np.eye(2), columns=[1, 0]))


def test_a_simple_kernel_has_plain_names_and_a_composite_numbers_its_leaves():
    assert kernels.RBF(2, [1, 3]).parameters == {"variance": 2, "lengthscale": (1, 3)}
    assert list(SEASON.free_parameters) == ["rbf_0.variance", "rbf_0.lengthscale", "periodic_1.lengthscale"]
    assert len((kernels.RBF() + kernels.RBF()).parameters) == 4
    assert MIXED.held_fixed().free_parameters == {}


def test_changing_a_parameter_makes_a_new_kernel():
    changed = MIXED.with_parameters({"linear_3.variance": 5})
    assert changed.parameters == MIXED.parameters | {"linear_3.variance": 5}
    assert MIXED.parameters["linear_3.variance"] == 1


def test_a_kernel_does_not_follow_the_array_it_was_given():
    scales = np.ones(2)
    kernel = kernels.RBF(lengthscale=scales)
    scales[0] = 9
    assert kernel == kernels.RBF(lengthscale=[1, 1])


@pytest.mark.parametrize(
    "kernel", [MIXED, *(k() for k in kernels.TYPES.values() if issubclass(k, kernels.Leaf))]
)
def test_json_and_repr_both_rebuild_a_kernel(kernel):
    assert kernels.from_json(json.loads(json.dumps(kernel.to_json()))) == kernel
    assert eval(repr(kernel), vars(kernels)) == kernel


def test_the_protocol_form():
    plain = {"type": "rbf", "variance": 1.3, "lengthscale": 0.7}
    assert kernels.RBF(1.3, 0.7).to_json() == plain
    assert kernels.RBF(1.3, 0.7, columns=0).to_json() == {"type": "columns", "columns": [0], "kernel": plain}


def test_names_become_positions():
    assert [leaf.columns for leaf in SEASON.for_inputs(2, ["year", "month"]).leaves] == [(0, 1), (1,)]


@pytest.mark.parametrize(
    "mean", [means.Zero(), means.Constant(-3, fixed="intercept"), means.Linear(1, [2, -3])]
)
def test_json_rebuilds_a_mean(mean):
    assert means.from_json(json.loads(json.dumps(mean.to_json()))) == mean


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: kernels.RBF(0), "variance must be a positive"),
        (lambda: kernels.RBF([1, 2]), "variance must be"),
        (lambda: kernels.RBF("1"), "variance must be"),
        (lambda: kernels.Matern32(1, [1, np.nan]), "lengthscale must be"),
        (lambda: kernels.RBF(1, [1, [2]]), "lengthscale must be"),
        (lambda: kernels.RBF(fixed="period"), "no parameter 'period'"),
        (lambda: kernels.RBF(columns=[0, 0]), "distinct"),
        (lambda: kernels.RBF(columns=[True, False]), "distinct"),
        (lambda: kernels.RBF(columns=[]), "distinct"),
        (lambda: kernels.RBF() * 2, "kernels.Constant"),
        (lambda: 2 * kernels.RBF(), "kernels.Constant"),
        (lambda: kernels.RBF(columns=2).for_inputs(2), "reads column 2"),
        (lambda: SEASON.for_inputs(2), "reads column 'month'"),
        (lambda: kernels.RBF(1, [1, 2]).for_inputs(3), "2 values of lengthscale for 3"),
        (lambda: SEASON.with_parameters({"variance": 1}), "no parameter 'variance'"),
        (lambda: kernels.Basis(np.sin).to_json(), "never saved or sent"),
        (lambda: kernels.Basis([np.sin]), "one callable"),
        (lambda: kernels.Basis(covariance=[[1, 2], [2, 1]]), "semi-definite"),
        (lambda: kernels.Basis(covariance=[1, 2]), "semi-definite"),
        (lambda: kernels.from_json({"type": "spline"}), "type must be"),
        (lambda: kernels.from_json({"type": "rbf", "scale": 1}), "no parameter 'scale'"),
        (lambda: kernels.from_json({"type": "sum", "kernels": 3}), "takes kernels"),
        (lambda: kernels.from_json({"type": "columns", "kernel": {"type": "rbf"}}), "list of columns"),
        (lambda: means.Constant(np.inf), "intercept must be"),
        (lambda: means.Linear(0, [1, 2]).for_inputs(3), "2 slopes for 3"),
        (lambda: hyperpriors.Gamma(1, -1), "rate must be"),
        (lambda: hyperpriors.SquareOf(hyperpriors.Normal(0, 1)), "positive numbers"),
    ],
)
def test_a_bad_description_names_its_fault(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
