"""New inputs mean what the data's inputs meant, or are refused."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from kensan import InputError, kernels
from kensan.fast import GaussianProcess

Y = [0.0, 1.0, 0.5, -1.0]
DAYS = pd.date_range("2024-03-01", periods=4)
GP = GaussianProcess(kernels.RBF(lengthscale=86_400.0), 0.1)


@pytest.mark.parametrize("labels", [[1, 2], [0, 1], ["a", 2], [("a", "x"), ("a", "y")], [0.5, 1.5]])
def test_columns_are_matched_by_any_label(labels):
    x = pd.DataFrame(dict(zip(labels, ([0, 1, 2, 3], [5, 3, 9, 1]), strict=True)))
    posterior = GaussianProcess(kernels.RBF(), 0.1).condition(x, Y)
    np.testing.assert_array_equal(posterior.predict_mean(x.iloc[:, ::-1]), posterior.predict_mean(x.values))
    with pytest.raises(InputError, match="lacks the column"):
        posterior.predict_mean(x.set_axis([7, 8], axis="columns"))


@pytest.mark.parametrize("x", [DAYS, DAYS.values, list(DAYS.date), pd.DataFrame({"day": DAYS})])
def test_a_gp_on_dates_refuses_numbers(x):
    posterior = GP.condition(x, Y)
    for ask in (
        lambda: posterior.predict_latent(2024.25),
        lambda: posterior.predict_mean([45_352]),
        lambda: posterior.add_observations([2024.25], [1]),
        lambda: GP.condition(x, Y, inducing=[2024.25]),
    ):
        with pytest.raises(InputError, match="holds numbers, but the model was given dates"):
            ask()
    in_seconds = posterior.in_seconds().predict_mean(posterior.x[1])
    for day in date(2024, 3, 2), np.datetime64("2024-03-02"), pd.Timestamp("2024-03-02 09:00+09:00"):
        assert posterior.predict_mean([day]) == in_seconds
    assert GP.condition(x, Y, inducing=2).predict_mean(x).shape == (4,)


def test_other_kinds_are_not_mixed_either():
    with pytest.raises(InputError, match="holds dates, but the model was given numbers"):
        GP.condition([2020.0, 2021, 2022, 2023], Y).predict_mean(DAYS)
    with pytest.raises(InputError, match="holds numbers, but the model was given durations"):
        GP.condition([timedelta(days) for days in range(4)], Y).predict_mean([2])
    with pytest.raises(InputError, match="mixes dates"):
        GP.condition(np.array([[day, 1.0] for day in DAYS.as_unit("ns").values], object), Y)
