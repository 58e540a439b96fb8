"""The compiled sweep against the conditional as the book writes it."""

import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from numba import njit
from scipy import special, stats

from kensan import Corpus
from kensan.fast import State
from kensan.fast.compiled import streams
from kensan.fast.compiled.memory import store
from kensan.fast.compiled.vectors import lane_numbers
from kensan.fast.jtm.gibbs import step
from kensan.fast.jtm.gibbs.chain import Chain
from kensan.fast.jtm.gibbs.sweep import draw_masses, start_cell
from kensan.inputs.priors import Priors
from kensan.reference.jtm import collapsed

FALSE_ALARM = 1e-5


def random_state(n_topics, vectors):
    rng = np.random.default_rng(n_topics)
    words = [(rng.zipf(1.3, rng.integers(0, 80)) % 150).tolist() for _ in range(60)]
    tags = [rng.integers(5, size=rng.integers(4)).tolist() for _ in words]
    corpus = Corpus.from_ids(words, tags, n_word_types=160, n_tag_types=6)
    priors = Priors(*(rng.uniform(0.02, 0.5, size if vectors else None) for size in (n_topics, 160, 6)))
    return State(
        corpus, n_topics, priors, *(rng.integers(n_topics, size=len(t)) for t in (corpus.words, corpus.tags))
    )


def replay(state, sweep):
    """Each draw's conditional and outcome."""
    doc_topic, draws = state.doc_topic, []
    sides = {
        "words": (
            state.corpus.words,
            state.topic_word,
            state.priors.beta,
            state.word_topics,
            sweep.state.word_topics,
        ),
        "tags": (
            state.corpus.tags,
            state.topic_tag,
            state.priors.gamma,
            state.tag_topics,
            sweep.state.tag_topics,
        ),
    }
    for played in sweep.rounds:
        tokens, counts, prior, old, new = sides[played.side]
        prior, documents = np.full(tokens.n_types, prior), tokens.documents
        for token in played.order:
            document, kind = documents[token], tokens.ids[token]
            doc_topic[document, old[token]] -= 1
            counts[old[token], kind] -= 1
            block = played.type_blocks == played.type_blocks[kind]
            weights = (doc_topic[document] + state.priors.alpha) * (counts[:, kind] + prior[kind])
            weights *= played.masses[:, played.type_blocks[kind]] / (counts @ block + prior @ block)
            draws.append((weights / weights.sum(), new[token]))
            doc_topic[document, new[token]] += 1
            counts[new[token], kind] += 1
    return draws


@pytest.mark.parametrize("kernel", ["dense", "sparse"])
@pytest.mark.parametrize(("n_topics", "blocks"), [(2, 1), (16, 3), (17, 1), (64, 2), (128, 1), (300, 2)])
def test_every_token_is_drawn_once_from_its_conditional(kernel, n_topics, blocks):
    state, draws = random_state(n_topics, vectors=blocks > 1), []
    for seed in range(2):
        sweep = state.sweep(seed, kernel, blocks)
        for side in ("words", "tags"):
            order = np.concatenate([played.order for played in sweep.rounds if played.side == side])
            assert sorted(order) == list(range(len(getattr(state.corpus, side))))
        draws += replay(state, sweep)
        state = sweep.state
    rng = np.random.default_rng(0)
    by_label = [p[:k].sum() + p[k] * rng.random() for p, k in draws]
    by_size = [p[p < p[k]].sum() + p[p == p[k]].sum() * rng.random() for p, k in draws]
    assert min(stats.kstest(ranks, "uniform").pvalue for ranks in (by_label, by_size)) > FALSE_ALARM


@pytest.mark.parametrize("kernel", ["dense", "sparse"])
@pytest.mark.parametrize("vectors", [False, True])
def test_log_joint_and_prior_updates_match_the_reference(kernel, vectors):
    state = random_state(40, vectors)
    arguments = state.corpus, 40, state.priors, state.word_topics, state.tag_topics
    assert state.log_joint(kernel) == pytest.approx(collapsed.log_joint(*arguments), rel=1e-12)
    updated, expected = state.update_priors(kernel), collapsed.update_priors(*arguments)
    for name in ("alpha", "beta", "gamma"):
        np.testing.assert_allclose(getattr(updated, name), getattr(expected, name), rtol=1e-10)


def test_huge_priors_keep_their_digits():
    corpus = Corpus.from_ids([[0, 0, 0, 1]], n_word_types=10_000)
    state = State(corpus, 1, Priors(1e6, 1e6, 1), [0, 0, 0, 0])
    exact = np.log(np.array([1e6, 1e6 + 1, 1e6 + 2, 1e6]) / (1e10 + np.arange(4))).sum()
    assert state.log_joint() == pytest.approx(exact, rel=1e-13)


def test_a_huge_prior_is_updated_to_its_last_digits():
    beta, corpus = 1e4, Corpus.from_ids([[0, 0, 0, 1]], n_word_types=5)
    state = State(corpus, 1, Priors(1, beta, 1), [0, 0, 0, 0])
    gain, cost = np.sum(1 / (beta + np.array([0, 1, 2, 0]))), np.sum(1 / (5 * beta + np.arange(4)))
    assert state.update_priors().beta == pytest.approx(beta * gain / (5 * cost), rel=1e-13)


@njit
def count_proposals(side, work, token, counts):
    """Put one token in every lane, and propose for it with each of the 2^24 uniforms."""
    for topic in range(work.n_topics):
        step._set_floor(side, work, 0, topic, side.totals[0, topic] - (topic == side.topics[token]))
    wave = work.wave
    for lane in range(16):
        step.enter(side.table, work, lane, 0)
        step._expect(side, work, lane, token)
        wave.types[lane], wave.type_rows[lane] = wave.next_types[lane], wave.next_rows[lane]
        wave.olds[lane], wave.priors[lane] = side.topics[token], side.prior[0]
        if lane == 0 or wave.document_rows[lane]:  # the dense table's lanes share the counts
            step.take(side.table, work, lane, np.int64(side.topics[token]))
    bound = wave.factor_sums[0]
    for start in range(0, 2**24, 16):
        wave.factor_sums[:] = bound  # a miss tightens it, which would shift the rest of the scan
        step.propose(side.table, work, 2**16 - 1, (lane_numbers() + start) * 2.0**-24)
        for lane in range(16):
            counts[wave.proposals[lane]] += 1


def assert_first_word_has_its_conditional(state, kernel):
    """To one in a million, over all the uniforms that there are."""
    n_topics, topics, priors = state.n_topics, state.word_topics, state.priors
    chain = Chain(state.corpus, n_topics, priors, (topics, topics[:0]), kernel)
    work = chain.workspaces[0]
    counts = np.zeros(len(work.alpha), np.int64)
    count_proposals(chain.sides[0], work, 0, counts)

    own = np.arange(n_topics) == topics[0]
    denominators = state.topic_word.sum(axis=1) - own + 2 * priors.beta
    exact = (state.doc_topic[0] - own + priors.alpha) * (state.topic_word[:, 0] - own + priors.beta)
    exact /= denominators
    accepted = counts[:n_topics] * work.denominators[:n_topics].astype(float) / denominators
    np.testing.assert_allclose(accepted / accepted.sum(), exact / exact.sum(), rtol=0, atol=1e-6)


@pytest.mark.thorough
@pytest.mark.parametrize(("kernel", "n_topics"), [("dense", 128), ("dense", 600), ("sparse", 600)])
@pytest.mark.parametrize("alpha", [1e-6, 1e-3, 0.1])
def test_no_probability_is_off_by_one_in_a_million(kernel, n_topics, alpha):
    # One topic holds nearly all the weight and many equal crumbs follow it: the worst case for rounding.
    corpus = Corpus.from_ids([[0] * 300, [0] * (n_topics - 1), [1] * 5000], n_word_types=2)
    topics = np.concatenate([np.zeros(300, int), np.arange(1, n_topics), np.arange(5000) % n_topics])
    assert_first_word_has_its_conditional(State(corpus, n_topics, Priors(alpha, 0.01, 1), topics), kernel)


def test_a_rare_word_finds_every_topic_off_its_list():
    rng = np.random.default_rng(0)
    corpus = Corpus.from_ids([[0] + [1] * 200, [0] * 3 + [1] * 5000], n_word_types=2)
    priors = Priors(rng.lognormal(-1, 1, 300), 0.5, 1)
    state = State(corpus, 300, priors, rng.integers(300, size=len(corpus.words)))
    assert_first_word_has_its_conditional(state, "sparse")


def test_no_two_pieces_of_work_share_a_stream():
    state, n_blocks = random_state(4, vectors=False), 3
    chain = Chain(state.corpus, 4, state.priors, (state.word_topics, state.tag_topics), "dense", n_blocks)
    stream, side, starts = chain.workspaces[0].stream, chain.sides[0], []
    side.totals[:], side.block_priors[:] = 0, 0  # the masses then take no numbers from their stream
    for key, sweep, round_number in product(np.uint64([0, 1]), range(3), range(2 * n_blocks)):
        draw_masses(side, stream, key, sweep, round_number)
        starts += stream[:16].tolist()
        for group in range(n_blocks):
            start_cell(stream, key, sweep, round_number, group, n_blocks)
            starts += stream[:16].tolist()
    assert len(set(starts)) == len(starts)


@njit
def generate(stream, bits, shape, logs):
    streams.start(stream, np.uint64(2**63 + 5), 7, 3)
    for start in range(0, bits.size, 16):
        store(bits, start, streams.next_bits(stream))
    for i in range(len(logs)):
        logs[i] = streams.log_gamma_variate(stream, shape)


@pytest.mark.parametrize("shape", [1e-10, 0.05, 1.0, 7.5, 1e9])
def test_streams_are_sfc64_and_gamma_draws_follow_their_law(shape):
    bits, logs = np.empty((5, 16), np.uint64), np.empty(50_000)
    generate(np.zeros(streams.STREAM_SIZE, np.uint64), bits, shape, logs)
    for lane in (0, 15):
        generator = np.random.SFC64()
        seed = np.array([2**63 + 5, 7, 3 * 16 + lane, 1], np.uint64)
        generator.state = {**generator.state, "state": {"state": seed}}
        assert bits[:, lane].tolist() == generator.random_raw(23)[18:].tolist()
    tiny = np.exp(
        np.minimum(shape * logs - special.gammaln(shape + 1), 0)
    )  # the CDF where the draw underflows
    ranks = np.where(logs < -500, tiny, special.gammainc(shape, np.exp(logs)))
    assert stats.kstest(ranks, "uniform").pvalue > FALSE_ALARM


@pytest.mark.thorough
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx2,+fma"), ("generic", "")])
def test_the_kernels_stay_right_without_avx512(cpu, features, tmp_path):
    if cpu == "haswell" and os.uname().machine != "x86_64":
        pytest.skip("this is not an x86 machine")
    environment = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    chosen = "(drawn_once and (17 or 300)) or exact_posterior_mean"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-k",
        chosen,
        __file__,
        __file__.replace("kernels", "inference"),
    ]
    run = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_a_second_process_compiles_nothing():
    script = """
from numba.core import event
from kensan import Corpus
from kensan.fast import JointTopicModel

corpus = Corpus.from_tokens([["a", "b"], ["b"]], [["x"], []])
with event.install_recorder("numba:compile") as compiles:
    for kernel in ("dense", "sparse"):
        JointTopicModel(2).fit(corpus, 20, kernel=kernel, blocks=2).infer(corpus)
print(len(compiles.buffer))
"""
    exec(script, {})
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0\n"


@pytest.mark.parametrize("seed", [{}, {"seed": 0}])
def test_sweeps_in_a_loop_make_a_valid_chain(seed):
    # A lone token's topic is independent from sweep to sweep, and has the prior's odds.
    state, seconds = State(Corpus.from_ids([[0]], n_word_types=1), 2, Priors([3, 1], 1, 1), [0]), 0
    for _ in range(400):
        state = state.sweep(**seed).state
        seconds += int(state.word_topics[0])
    assert stats.binomtest(seconds, 400, 0.25).pvalue > FALSE_ALARM


def test_a_seed_repeats_a_sweep_and_no_seed_does_not():
    state = random_state(5, vectors=False)
    same, again, fresh, other = (state.sweep(seed).state.word_topics.tolist() for seed in (1, 1, None, None))
    assert same == again and fresh != other
