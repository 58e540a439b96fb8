import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from kensan import InputError, kernels
from kensan.fast import GaussianProcess

X = pd.DataFrame({"a": [0.0, 1, 2], "$x^$": [3.0, 1, 2]})
GP = GaussianProcess(kernels.RBF(), 0.1)


def test_the_plot_shows_the_data_the_mean_the_band_and_the_draws():
    posterior = GP.condition([0, 1, 3], [1, 2, 0])
    ax, latent = posterior.plot([2, 0, 1], ax=Figure().subplots()), posterior.predict_latent([0, 1, 2])
    band, points = ax.collections
    assert len(ax.lines) == 8 + 1
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), latent.mean)
    assert band.get_paths()[0].vertices[:, 1].max() == pytest.approx(max(latent.mean + 2 * latent.sd))
    assert points.get_offsets().tolist() == [[0, 1], [1, 2], [3, 0]]


@pytest.mark.parametrize("inducing", [None, 2])
def test_a_column_is_chosen_by_name_and_its_name_stays_text(inducing):
    posterior = GP.condition(X, [1, 2, 0], inducing=inducing)
    ax = posterior.plot(column="$x^$", draws=0, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert ax.get_xlabel() == "$x^$"
    with pytest.raises(InputError, match="no input 'c'"):
        posterior.plot(column="c")
