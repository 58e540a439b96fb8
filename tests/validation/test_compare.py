import arviz_base
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import kensan
from kensan import Corpus, InputError, Priors, kernels
from kensan.fast import GaussianProcess, JointTopicModel
from kensan.reference.jtm.collapsed import counts
from kensan.reference.jtm.gibbs import draw_parameters
from kensan.reference.running import interpret
from kensan.validation import Comparison, Verdict
from kensan.validation.core.draws import Sampled
from kensan.validation.gp import examples
from kensan.validation.jtm.agreement import comparing

WORDS = [[0, 0, 1, 0], [2, 2, 3], [0, 2]]
TAGGED = Corpus.from_ids(WORDS, [[0, 0], [1], []], n_word_types=4, n_tag_types=2)
UNTAGGED = Corpus.from_ids(WORDS, n_word_types=4)
TOPICS, PRIORS = JointTopicModel(2, 0.6, 0.7, 0.8), Priors(0.6, 0.7, 0.8)

X, Y = examples.worked_example().x, examples.worked_example().y
X_NEW = np.array([0.0, 5.0, 0.4, -2.0, 5.3])
GP = GaussianProcess(kernels.RBF(), 0.01)


@pytest.fixture(autouse=True)
def no_open_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def without_nuts(monkeypatch):
    """Exact draws stand in for NUTS, which takes long to compile."""

    def exact(problem, context):
        drawn = comparing.by_enumeration(problem, context).quantities
        return Sampled("PyMC", {name: values[:, :1000] for name, values in drawn.items()})

    monkeypatch.setattr(comparing, "by_nuts", exact)
    monkeypatch.setattr(comparing, "_n_draws", lambda _: 1000)


def in_form(form, corpus, z, y):
    tables = counts(corpus, 2, z, y)
    parameters = draw_parameters(tables, PRIORS, np.random.default_rng(1))
    draws = [{"word_topics": z, "tag_topics": y}, tables._asdict(), parameters._asdict()][form]
    return {name: values for name, values in draws.items() if values.size}


def right_topics(corpus, model=TOPICS):
    fit = model.fit(corpus, 10_000, thin=5, chains=2, keep_assignments=True)
    return fit.word_topic_draws, fit.tag_topic_draws


def prior_topics(corpus, shape=(1, 500)):
    rng = np.random.default_rng(0)
    theta = rng.beta(0.6, 0.6, (*shape, corpus.n_documents))
    sides = corpus.words, corpus.tags
    return [(rng.random((*shape, len(side))) < theta[..., side.documents]).astype(int) for side in sides]


@pytest.mark.parametrize(("form", "corpus"), [(0, UNTAGGED), (1, TAGGED), (2, UNTAGGED)])
def test_right_topics_pass_and_the_priors_fail_in_each_form(without_nuts, form, corpus):
    right = arviz_base.from_dict({"posterior": in_form(form, corpus, *right_topics(corpus))})
    assert kensan.compare(TOPICS, corpus, draws=right).verdict is Verdict.PASS
    wrong = kensan.compare(TOPICS, corpus, draws=in_form(form, corpus, *prior_topics(corpus)))
    assert wrong.verdict is Verdict.FAIL
    assert not wrong.table.agrees.all()


def test_a_lone_tag_type_gives_nothing_to_compare(without_nuts):
    comparison = kensan.compare(TOPICS, Corpus.from_tokens([list("aab"), list("bc")], [["t"], ["t"]]))
    assert comparison
    assert not comparison.table.quantity.str.contains("tag").any()


@pytest.mark.thorough
def test_a_frozen_chain_and_a_short_one_never_pass(without_nuts):
    z, y = right_topics(TAGGED)
    for rows in (np.zeros(1000, int), np.arange(100), np.arange(3)):
        comparison = kensan.compare(TOPICS, TAGGED, draws=in_form(0, TAGGED, z[:, rows], y[:, rows]))
        assert comparison.verdict is Verdict.INCONCLUSIVE
        assert "INCONCLUSIVE" in comparison._repr_html_()


def test_enumeration_decides_where_nuts_goes_wrong(without_nuts, monkeypatch):
    wrong = Sampled("PyMC", in_form(0, TAGGED, *prior_topics(TAGGED, (4, 500))))
    monkeypatch.setattr(comparing, "by_nuts", lambda *_: wrong)
    comparison = kensan.compare(TOPICS, TAGGED)
    assert (comparison.verdict, comparison["PyMC"].verdict) == (Verdict.PASS, Verdict.DECLINED)


@pytest.mark.thorough
@pytest.mark.parametrize("corpus", [TAGGED, UNTAGGED])
def test_fast_agrees_with_nuts_and_enumeration(corpus):
    comparison = kensan.compare(TOPICS, corpus)
    assert [(r.name, r.verdict) for r in comparison.results] == [("PyMC", "pass"), ("enumeration", "pass")]
    assert set(comparison.draws.children) == {"posterior", "PyMC", "enumeration"}
    assert [axes.get_title() for axes in comparison.plot(["next_word[0, 1]"]).axes] == ["next_word[0, 1]"]


@pytest.mark.parametrize(
    ("draws", "message"),
    [
        ({"word_topics": np.zeros((500, 9))}, r"shape \(chain, draw, 9\), not \(500, 9\)"),
        ({"word_topics": np.zeros((2, 0, 9))}, "shape"),
        ({"word_topics": [[[0], [0, 1]]]}, "must be numbers"),
        ({"word_topics": np.zeros((2, 50, 9))}, "`tag_topics` is missing"),
        ({"word_topics": np.zeros((2, 50, 9)), "tag_topics": np.zeros((2, 40, 3))}, "differ"),
        ({"word_topics": np.full((2, 50, 9), 2), "tag_topics": np.ones((2, 50, 3))}, "1-based"),
        ({"word_topics": np.zeros((2, 50, 9)), "theta": np.zeros((2, 50, 3, 2))}, "exactly one form"),
        (
            {n: np.ones((2, 50, *s)) for n, s in (("theta", (3, 2)), ("phi", (2, 4)), ("psi", (2, 2)))},
            "sum to 1",
        ),
        ({"z": np.zeros((2, 50, 9))}, "none of word_topics"),
        (np.zeros((2, 50, 9)), "DataTree or a dict"),
        (arviz_base.from_dict({"prior": {"theta": np.zeros((2, 50))}}), "no posterior group"),
    ],
)
def test_ill_formed_draws_are_refused(draws, message):
    with pytest.raises(InputError, match=message):
        kensan.compare(TOPICS, TAGGED, draws=draws)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((JointTopicModel(2, 0.5), TAGGED), "Give a value to beta and gamma"),
        ((JointTopicModel(1, 1, 1, 1), TAGGED), "any draws would agree"),
        ((TOPICS, Corpus.from_tokens([range(5000)])), "up to 2,000"),
        ((GP, np.arange(4000), np.arange(4000)), "up to 3,000"),
        ((GaussianProcess(kernels.RBF(), 1e-16), X, Y), "lose its digits"),
        (("jtm", TAGGED), "must be a JointTopicModel or a GaussianProcess"),
    ],
)
def test_what_cannot_be_compared_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        kensan.compare(*arguments)


def test_the_pymc_models_observe_the_data():
    lda = kensan.pymc_model(JointTopicModel(2, 0.6, 0.7), UNTAGGED)
    assert set(lda.named_vars) == {"theta", "phi", "z", "w"}
    assert set(kensan.pymc_model(TOPICS, TAGGED).named_vars) == {*lda.named_vars, "psi", "y", "x"}
    # Repeated points make K singular. At f = 0 the density of y is that of the noise.
    model = kensan.pymc_model(GP, [0, 0, 1e-9], [0.1, 0, 0])
    (value,) = interpret(model, [model.datalogp])(np.zeros(3))
    assert value == pytest.approx(-0.5 - 1.5 * np.log(2 * np.pi * 0.01))


def test_a_gp_comparison_gives_a_verdict_a_table_draws_and_a_plot():
    comparison = kensan.compare(GP, X, Y, X_NEW)
    assert isinstance(comparison, Comparison)
    assert comparison.verdict is Verdict.PASS
    row = comparison.table.set_index("quantity").loc["mean of f_new[1]"]
    right = GP.condition(X, Y).predict_latent(X_NEW)
    assert row.expected == pytest.approx(right.mean[1])
    assert row.observed == pytest.approx(float(comparison.draws["posterior"]["f_new"][..., 1].mean()))
    assert row.mcse == pytest.approx(right.sd[1] / np.sqrt(6000), rel=0.5)
    assert len(comparison.plot().axes) == 1
    assert "<img" in comparison._repr_html_()


def test_wrong_draws_of_f_fail():
    right, rng = GP.condition(X, Y).draw_latent(X_NEW, 2000, 0)[None], np.random.default_rng(0)
    for f, verdict in (
        (right, Verdict.PASS),
        (GP.draw_prior(X_NEW, 500, 0)[None], Verdict.FAIL),
        (rng.permuted(right, axis=1), Verdict.FAIL),  # right at each point, but independent
        (right + rng.normal(0, 0.1, right.shape), Verdict.FAIL),  # of y, not of f
        (np.where(right > 2, np.nan, right), Verdict.FAIL),
        (right[:, :50], Verdict.INCONCLUSIVE),
    ):
        assert kensan.compare(GP, X, Y, X_NEW, draws={"f": f}).verdict is verdict


def test_frames_with_gaps_dates_named_columns_and_repeated_points_pass():
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=12), "u": np.arange(12) % 5 - 2.0})
    frame = frame.assign(y=np.sin(frame.u))[frame.u != 1]
    kernel = kernels.Matern32(lengthscale=3e5, columns=["day"]) + kernels.Linear(columns=["u"])
    gp = GaussianProcess(kernel, np.linspace(0.1, 0.2, len(frame)), kensan.means.Constant(2.0))
    assert kensan.compare(gp, frame[["day", "u"]], frame.y, x_new=frame.iloc[[0, 3, 3], ::-1])
    assert kensan.compare(GaussianProcess(kernels.Linear(), 0.1), frame.u, frame.y)
