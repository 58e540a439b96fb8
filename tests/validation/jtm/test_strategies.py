import ast

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings

from kensan.reference.jtm.collapsed import log_joint
from kensan.validation.jtm import strategies
from kensan.validation.jtm.problem import Problem


@given(strategies.states())
def test_a_state_is_rebuilt_from_its_repr(state):
    fields = ast.literal_eval(repr(state))
    problem = Problem.from_request(fields)
    rebuilt = problem.corpus, problem.n_topics, problem.priors, fields["word_topics"], fields["tag_topics"]
    assert -np.inf < log_joint(*rebuilt) == log_joint(*state)


@pytest.mark.parametrize(
    "awkward",
    [
        lambda state: state.n_topics == 1,
        lambda state: not state.corpus.tags.n_types,
        lambda state: 0 in state.corpus.words.lengths + state.corpus.tags.lengths,
        lambda state: np.ndim(state.priors.gamma) and state.priors.gamma.min() < 1e-5,
    ],
)
def test_awkward_states_turn_up(awkward):
    assert awkward(
        find(strategies.states(), awkward, settings=settings(max_examples=200, phases=[Phase.generate]))
    )
