import numpy as np
import pytest

from kensan.reference.jtm.enumeration import enumerate_posterior
from kensan.validation import Verdict, check
from kensan.validation.jtm.conformance.fixtures import make_problem
from kensan.validation.jtm.conformance.long_documents import cell_conditional
from kensan.validation.jtm.mutants.catalogue import CONTROLS, MUTANTS

VARIANTS = {variant.name: variant for variant in MUTANTS + CONTROLS}


@pytest.mark.parametrize("cell", range(4))
def test_a_cells_conditional_is_the_enumerated_posteriors(cell):
    problem = make_problem([[0] * 4, [1] * 3], [[], [0, 0, 1, 1]], 2, (0.4, 0.7, 1.3))
    exact = enumerate_posterior(problem.corpus, 2, problem.priors)
    states, inside = np.hstack([exact.word_topics, exact.tag_topics]), problem.types == cell
    given = np.array([0, 0, 1, 0, 1, 1, 0, 0, 0, 1, 0])
    alike = (states == given)[:, ~inside].all(axis=1)
    chances = np.bincount((states[alike][:, inside] == 0).sum(axis=1), exact.probabilities[alike])
    assert cell_conditional(problem, given[None], cell)[0] == pytest.approx(chances / chances.sum())


@pytest.mark.parametrize("name", ["long-documents-cut", "types-in-a-byte", "totals-in-a-byte"])
def test_only_long_documents_show_these_mistakes(name):
    (failure,) = check("lda", VARIANTS[name].answer).failures
    assert (failure.name, failure.mistakes) == ("lda.sample.long_documents", (VARIANTS[name].description,))


def test_a_sampler_whose_tags_move_slowly_is_not_failed():
    def sample(request):
        reply = VARIANTS["plain"].answer(request)
        reply["tag_topics"] = reply["tag_topics"][np.arange(request["draws"]) // 100 * 100]
        return reply

    assert check("jtm", sample=sample)["jtm.sample.long_documents"].verdict is Verdict.DECLINED
