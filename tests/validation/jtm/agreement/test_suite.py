import re
import subprocess
import sys

import pytest

from kensan.fast.jtm.gibbs import chain
from kensan.fast.jtm.new_documents import inference
from kensan.fast.jtm.priors import fixed_point
from kensan.inputs.corpus import Corpus
from kensan.inputs.errors import InputError
from kensan.inputs.readers.corpora import read_corpus
from kensan.reference.jtm import collapsed, enumeration, gibbs
from kensan.validation.core.results import Verdict
from kensan.validation.engine import Settings, run_checks
from kensan.validation.jtm.agreement.suite import checks


@pytest.fixture(scope="module")
def suite():
    """One list for all tests, which so share its NUTS run."""
    return checks(thorough=False)


def not_passed(suite, pattern):
    chosen = [check for check in suite if re.search(pattern, check.name)]
    assert chosen
    results = run_checks(chosen, None, Settings(), sum(check.weight for check in suite))
    return {result.name: result for result in results if result.verdict is not Verdict.PASS}


def failures(suite, pattern):
    return {
        name: result for name, result in not_passed(suite, pattern).items() if result.verdict is Verdict.FAIL
    }


def bare_prior_in_the_denominator(side):
    side.block_priors[:] = side.prior[0]


def tripled_prior(side):
    side.prior[:] *= 3
    side.block_priors[:] *= 3


def plant_in_step(monkeypatch, index, fault):
    """Spoil what the word step (0) or the tag step (1) is given."""
    set_priors = chain.Chain.set_priors

    def faulty(self, priors):
        set_priors(self, priors)
        fault(self.sides[index])

    monkeypatch.setattr(chain.Chain, "set_priors", faulty)


@pytest.mark.thorough
def test_fast_passes_everything_that_needs_no_nuts(suite):
    assert not not_passed(suite, r"^(?!jtm\.pymc)|prior_predictive")


@pytest.mark.thorough
def test_fast_agrees_with_nuts(suite):
    assert not not_passed(suite, r"jtm\.pymc")


@pytest.mark.parametrize(("side", "kind"), [(0, "words"), (1, "tags")])
def test_a_bug_in_a_step_fails_the_replay_of_that_step(suite, monkeypatch, side, kind):
    plant_in_step(monkeypatch, side, bare_prior_in_the_denominator)
    found = failures(suite, r"replay\.(dense|sparse_blocks)\.vector_priors")
    assert len(found) == 2
    assert all(result.quantity.startswith(kind) for result in found.values())


@pytest.mark.parametrize(("side", "fault"), [(0, tripled_prior), (1, bare_prior_in_the_denominator)])
def test_a_bug_in_a_step_fails_the_property_of_the_conditional(suite, monkeypatch, side, fault):
    def in_sweeps_alone(self, *arguments):
        """So that the log joint stays right."""
        self.set_priors(self.right_priors)
        fault(self.sides[side])
        run_round(self, *arguments)

    run_round, set_priors = chain.Chain.run_round, chain.Chain.set_priors
    monkeypatch.setattr(
        chain.Chain, "set_priors", lambda c, p: set_priors(c, vars(c).setdefault("right_priors", p))
    )
    monkeypatch.setattr(chain.Chain, "run_round", in_sweeps_alone)
    assert failures(suite, "property.conditional")


@pytest.mark.thorough
@pytest.mark.parametrize(("side", "name"), [(0, "jtm.pymc.next_word"), (1, "jtm.pymc.next_tag")])
def test_a_bug_in_a_step_disagrees_with_nuts(suite, monkeypatch, side, name):
    plant_in_step(monkeypatch, side, tripled_prior)
    assert name in failures(suite, name)


def off_by_a_little(right):
    return lambda *arguments: right(*arguments) * 1.000001


def forgets_the_masses(right):
    return lambda *arguments: right(*arguments[:-1])


def weighs_partitions_alike(right):
    return lambda corpus, n_topics, priors, states, log_copies: right(corpus, n_topics, priors, states, 0.0)


@pytest.mark.parametrize(
    ("tie", "owner", "name", "fault"),
    [
        ("partitions", enumeration, "_normalise", weighs_partitions_alike),
        ("fixed_point", collapsed, "fixed_point_step", off_by_a_little),
        ("fixed_point", collapsed, "_tabulate", lambda right: lambda *given: 2 * right(*given)),
        ("conditional", gibbs, "conditional", forgets_the_masses),
    ],
)
def test_a_bug_in_an_oracle_fails_its_tie_to_pymc(suite, monkeypatch, tie, owner, name, fault):
    monkeypatch.setattr(owner, name, fault(getattr(owner, name)))
    assert failures(suite, f"jtm.tie.{tie}")


def test_a_bug_in_the_prior_update_fails_the_checks_of_priors(suite, monkeypatch):
    rise = fixed_point._digamma_rise
    monkeypatch.setattr(fixed_point, "_digamma_rise", lambda prior, counts: rise(prior, counts + 1))
    found = failures(suite, r"jtm\.priors")
    assert set(found) == {
        f"jtm.priors.{n}" for n in ("ascent", "fixed_point", "vector_fixed_point", "burn_in")
    }
    assert "'words': [[0]]" in found["jtm.priors.ascent"].summary


def test_masses_set_to_their_means_fail_the_replay(suite, monkeypatch):
    def means(side, *_):
        shapes = side.totals + side.block_priors[:, None]
        side.masses[:] = shapes / shapes.sum(axis=0)

    monkeypatch.setattr(chain, "draw_masses", means)
    (result,) = failures(suite, r"replay\.dense_blocks\.vector_priors").values()
    assert "the masses' spread" in result.quantity


def test_inference_with_the_wrong_prior_fails(suite, monkeypatch):
    list_topics = inference._list_topics

    def faulty(state):
        lists, numbers = list_topics(state)
        lists.alpha[:] *= 1.5
        return lists, numbers

    monkeypatch.setattr(inference, "_list_topics", faulty)
    assert len(failures(suite, r"new_documents\.(theta|held_out)$")) == 2


ODD_CORPORA = {
    "no tags": Corpus.from_tokens([list("abracadabra"), list("cabbage"), []]),
    "no words": Corpus.from_tokens(None, [list("aab"), list("bc")]),
    "one token": Corpus.from_tokens([["a"]]),
    "one type": Corpus.from_tokens([["a"] * 3000, ["a"]], [[], ["t"]]),
    "no repeats": Corpus.from_tokens([[i] for i in range(500)], [[i] for i in range(500)]),
}


@pytest.mark.parametrize("corpus", ODD_CORPORA.values(), ids=ODD_CORPORA)
def test_a_corpus_of_any_shape_passes(corpus):
    assert not not_passed(checks(False, corpus), r"slice_1|replay\.(dense|sparse_blocks)(\.same_draws)?$")


def test_a_corpus_without_tokens_is_refused():
    with pytest.raises(InputError, match="no words and no tags"):
        checks(False, Corpus.from_ids([[], []], n_word_types=3))


@pytest.mark.thorough
def test_reuters_passes(real_data):
    suite = checks(False, read_corpus(real_data / "corpora" / "reuters21578.jsonl.gz"))
    assert not not_passed(suite, r"slice|replay\.(dense|sparse_blocks)$")


def test_listing_the_checks_loads_neither_pymc_nor_arviz():
    script = (
        "import sys; from kensan.validation.jtm.agreement.suite import checks; checks(True);"
        "print(sorted({'pymc', 'arviz_stats'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
