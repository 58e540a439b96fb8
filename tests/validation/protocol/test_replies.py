import re
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kensan.validation.gp import tasks as gp
from kensan.validation.jtm import tasks as jtm
from kensan.validation.protocol import replies
from kensan.validation.protocol.messages import Broken, Declined

verify_reply = partial(replies.verify_reply, {**jtm.TASKS, **gp.TASKS})

JTM = {
    **{"n_topics": 2, "n_word_types": 3, "n_tag_types": 1, "words": [[0, 2], [1]], "tags": [[], [0]]},
    **{"alpha": [0.5, 1.0], "beta": 0.5, "gamma": 0.25},
}
SAMPLE = JTM | {"task": "jtm.sample", "draws": 2}
NO_TAGS = {"n_tag_types": 0, "tags": [[], []]}
GP = {"kernel": {"type": "rbf", "variance": 1, "lengthscale": [1, 2]}, "noise_variance": 0.1}
PREDICT = GP | {"task": "gp.predict", "x_new": [[0, 0], [1, 1]]}
LIKELIHOOD = GP | {"task": "gp.log_marginal_likelihood"}

ASSIGNMENTS = {"word_topics": [[0, 1, 1], [1, 0, 0]], "tag_topics": [[0], [1]]}
COUNTS = {
    "doc_topic": [[[1, 1], [1, 1]]] * 2,
    "topic_word": [[[1, 0, 0], [0, 1, 1]]] * 2,
    "topic_tag": [[[1], [0]]] * 2,
}
ESTIMATES = {"theta": [[0.5, 0.5]] * 2, "phi": [[0.2, 0.3, 0.5]] * 2, "psi": [[1.0], [1.0]]}
PARAMETERS = {name: [table] * 2 for name, table in ESTIMATES.items()}
GRADIENT = {"variance": 1.0, "lengthscale": [0.5, -0.5], "noise_variance": -2.0}
WELL_FORMED = [
    (SAMPLE, ASSIGNMENTS),
    (SAMPLE, COUNTS),
    (SAMPLE, PARAMETERS),
    (JTM | {"task": "jtm.log_joint"}, {"value": -3.5}),
    (JTM | {"task": "jtm.estimates"}, ESTIMATES),
    (JTM | {"task": "jtm.update_priors"}, {"alpha": [0.4, 0.9], "beta": 0.6, "gamma": 0.25}),
    (PREDICT, {"mean": [0.0, 1.0], "variance": [1.0, 1.0], "covariance": [[1.0, 0.5], [0.5, 1.0]]}),
    (LIKELIHOOD, {"value": -1.0, "gradient": GRADIENT}),
]


def as_lists(reply):
    return {name: as_lists(v) if isinstance(v, dict) else v.tolist() for name, v in reply.items()}


@pytest.mark.parametrize(("asked", "reply"), WELL_FORMED)
def test_a_well_formed_reply_keeps_its_values(asked, reply):
    assert as_lists(verify_reply(asked, reply | {"seconds": 3, "unsupported": None})) == reply


def test_declining():
    assert verify_reply(SAMPLE, {"unsupported": "no tags"}) == Declined("no tags")


@pytest.mark.parametrize(
    ("reply", "left_out", "shape"),
    [(ASSIGNMENTS, "tag_topics", (2, 0)), (COUNTS, "topic_tag", (2, 2, 0)), (PARAMETERS, "psi", (2, 2, 0))],
)
@pytest.mark.parametrize("stand_in", [None, []])
def test_tag_fields_are_needed_only_with_tags(reply, left_out, shape, stand_in):
    reply = reply | {left_out: stand_in}
    assert verify_reply(SAMPLE | NO_TAGS, reply)[left_out].shape == shape
    read = verify_reply(SAMPLE, reply)
    assert left_out in read.reason if isinstance(read, Broken) else read.keys() == {"theta", "phi"}


def test_gamma_is_needed_only_with_tags():
    asked = JTM | NO_TAGS | {"task": "jtm.update_priors"}
    assert verify_reply(asked, {"alpha": [1, 1], "beta": 1})["gamma"] == 0.25


def test_arrays_are_copied_and_widened():
    buffer = np.ones((2, 3), np.uint8)
    topics = verify_reply(SAMPLE | NO_TAGS, {"word_topics": buffer})["word_topics"]
    buffer[:] = 0
    assert topics.dtype == np.int64
    assert topics.all()


def test_other_languages_spellings_of_numbers():
    reply = verify_reply(PREDICT | {"x_new": [[0, 0]]}, {"mean": 10**20, "variance": 2, "covariance": 2})
    assert as_lists(reply) == {"mean": [1e20], "variance": [2.0], "covariance": [[2.0]]}
    with_prior_folded_in = np.array(COUNTS["doc_topic"]) + 0.1 + 0.2 - 0.3
    counts = verify_reply(SAMPLE, COUNTS | {"doc_topic": with_prior_folded_in})
    assert as_lists(counts) == COUNTS


def test_wrong_answers_are_left_to_the_checks():
    assert verify_reply(PREDICT, {"mean": [0, 0], "variance": [-1, 0]})["variance"][0] == -1
    assert verify_reply(SAMPLE, COUNTS | {"topic_tag": [[[-4], [9]]] * 2})["topic_tag"].min() == -4


@pytest.mark.parametrize(
    ("asked", "reply", "cause"),
    [
        (SAMPLE, [1, 2], "must be an object"),
        (SAMPLE, {"z": []}, "exactly one form.*it has \\['z'\\]"),
        (SAMPLE, ASSIGNMENTS | COUNTS, "exactly one form"),
        (SAMPLE, {"word_topics": [[1, 2, 2], [2, 1, 1]], "tag_topics": [[1], [2]]}, "1-based"),
        (SAMPLE, ASSIGNMENTS | {"word_topics": [[0, 1, 2], [0, 0, 0]]}, r"word_topics\[0\]\[2\]` is 2"),
        (SAMPLE, ASSIGNMENTS | {"tag_topics": [[0], [-1]]}, "is -1, but topics run from 0 to 1"),
        (SAMPLE, ASSIGNMENTS | {"tag_topics": [[0], [0.5]]}, "0.5, which is not a whole number"),
        (SAMPLE, ASSIGNMENTS | {"word_topics": [[0, 1, 1]]}, "expected 2 draws x 3 words, got 1 x 3"),
        (SAMPLE, ASSIGNMENTS | {"word_topics": [[[0, 1], [1]]] * 2}, "wrong shape"),
        (SAMPLE, COUNTS | {"topic_word": np.zeros((2, 3, 2))}, "2 topics x 3 word types, got 2 x 3 x 2"),
        (PREDICT, {"mean": [0, np.nan], "variance": [1, 1]}, r"`mean\[1\]` is NaN"),
        (PREDICT, {"mean": [0, None], "variance": [1, 1]}, r"`mean\[1\]` is null"),
        (PREDICT, {"mean": [0, "1"], "variance": [1, 1]}, r"`mean\[1\]` is '1'"),
        (PREDICT, {"mean": [[0], [1]], "variance": [1, 1]}, "wrong shape"),
        (PREDICT, {"mean": [0, 1], "sd": [1, 1]}, "`variance` is missing"),
        (LIKELIHOOD, {"value": -np.inf}, "must be finite"),
        (LIKELIHOOD, {"value": 10**400}, "finite number"),
        (LIKELIHOOD, {"value": True}, "is True"),
        (LIKELIHOOD, {"value": None}, "null"),
        (LIKELIHOOD, {"value": 1, "gradient": [1, 2]}, "keyed by name"),
        (LIKELIHOOD, {"value": 1, "gradient": {"variance": 1}}, "needs the keys .*noise_variance"),
        (LIKELIHOOD, {"value": 1, "gradient": GRADIENT | {"lengthscale": 1}}, "2 components"),
    ],
)
def test_a_malformed_reply_is_named(asked, reply, cause):
    broken = verify_reply(asked, reply)
    assert isinstance(broken, Broken)
    assert re.search(cause, broken.reason)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=6,
)


def damaged(data, value):
    """The value with one part, at any depth, replaced by arbitrary JSON."""
    if not isinstance(value, list | dict) or data.draw(st.integers(0, 4)) == 4:
        return data.draw(JSON)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value = value.copy()
    value[key] = damaged(data, value[key])
    return value


@pytest.mark.parametrize(("asked", "right"), WELL_FORMED)
@given(data=st.data())
def test_a_damaged_reply_is_read_faithfully_or_refused(asked, right, data):
    reply = damaged(data, right)
    verified = verify_reply(asked, reply)
    if isinstance(verified, Broken):
        assert verified.reason.startswith(f"Malformed reply to {asked['task']}: ")
        return
    for parts, given_parts, right_parts in (
        (verified, reply, right),
        (verified.pop("gradient", {}), reply.get("gradient"), GRADIENT),
    ):
        for name, array in parts.items():
            assert array.shape == np.shape(right_parts[name])
            assert np.isfinite(array).all()
            assert np.allclose(array.ravel(), np.ravel(given_parts[name]).astype(float), rtol=0, atol=1e-6)
