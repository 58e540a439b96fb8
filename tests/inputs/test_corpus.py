import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from kensan import Corpus, InputError
from kensan.inputs.corpus import Tokens


def spelled(tokens):
    return [[tokens.vocabulary[i] for i in document] for document in tokens.to_lists()]


def test_tokens_come_back_as_given_and_empty_documents_keep_their_rows():
    words, tags = [["new york", "猫", "new york"], [], [7, "7"]], [[], ["x"], []]
    corpus = Corpus.from_tokens((iter(document) for document in words), tags)
    assert (spelled(corpus.words), spelled(corpus.tags)) == (words, tags)
    assert corpus.words.vocabulary == ("new york", "猫", 7, "7")


def test_either_side_may_be_left_out():
    assert spelled(Corpus.from_tokens([["a"], []]).tags) == [[], []]
    assert spelled(Corpus.from_tokens(tags=[["a"], []]).words) == [[], []]


def test_numpy_tokens_become_plain_and_sets_get_a_fixed_order():
    corpus = Corpus.from_tokens([np.array([3, 1]), np.array(["a"])], [{"c", "a", "b"}, set()])
    assert [type(token) for token in corpus.words.vocabulary] == [int, int, str]
    assert corpus.tags.vocabulary == ("a", "b", "c")


def test_new_documents_skip_and_count_unseen_tokens():
    corpus = Corpus.from_tokens([["a", "b"]], [["x"]])
    new = corpus.encode([["z", "b", "z"], ["q"], ["a"]], [["y"], ["x"], []])
    assert (spelled(new.words), spelled(new.tags)) == ([["b"], [], ["a"]], [[], ["x"], []])
    assert (new.words.unseen, new.tags.unseen) == (3, 1)
    assert new.words.vocabulary == corpus.words.vocabulary
    assert corpus.align(new).words.unseen == 3


def test_select_keeps_the_vocabulary():
    chosen = Corpus.from_tokens([["a"], [], ["b", "c"]], [["x"], ["y"], []]).select([2, 1, 2])
    assert (spelled(chosen.words), spelled(chosen.tags)) == ([["b", "c"], [], ["b", "c"]], [[], ["y"], []])
    assert chosen.words.n_types == 3


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.coo_array, sparse.csc_array, list])
def test_count_matrices(form):
    corpus = Corpus.from_matrices(form([[2, 0, 1], [0, 0, 0]]), form([[0], [1]]), word_vocabulary="abc")
    assert (spelled(corpus.words), spelled(corpus.tags)) == ([["a", "a", "c"], []], [[], [0]])


def test_count_vectorizer_with_either_form_of_its_vocabulary():
    from sklearn.feature_extraction.text import CountVectorizer

    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(["pear apple pear", "", "fig"])
    for vocabulary in (vectorizer.vocabulary_, vectorizer.get_feature_names_out()):
        words = Corpus.from_matrices(counts, word_vocabulary=vocabulary).words
        assert list(map(sorted, spelled(words))) == [["apple", "pear", "pear"], [], ["fig"]]


def test_dataframes_of_lists_and_of_counts():
    frame = pd.DataFrame({"words": [["a", "b"], None, ["b"]], "labels": [np.nan, ["x"], []]}, index=[5, 3, 9])
    corpus = Corpus.from_dataframe(frame, tags="labels")
    assert (spelled(corpus.words), spelled(corpus.tags)) == ([["a", "b"], [], ["b"]], [[], ["x"], []])
    assert spelled(Corpus.from_matrices(pd.DataFrame({"a": [1], "b": [2]})).words) == [["a", "b", "b"]]


def test_changing_the_source_array_does_not_change_the_corpus():
    ids = np.zeros(2, np.int32)
    tokens = Tokens(ids, np.array([0, 2]), ("a",))
    ids[0] = 99
    assert tokens.to_lists() == [[0, 0]]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Corpus.from_tokens(["unsplit text"]), "Split text into tokens"),
        (lambda: Corpus.from_tokens("text"), "list of documents"),
        (lambda: Corpus.from_tokens([None]), "Document 0"),
        (lambda: Corpus.from_tokens([[["nested"]]]), "strings or whole numbers"),
        (lambda: Corpus.from_tokens([[(0, 2)]]), "string or a whole number"),
        (lambda: Corpus.from_tokens([[float("nan")]]), "string or a whole number"),
        (lambda: Corpus.from_tokens([["a"]], [[], []]), "words for 1 documents but tags for 2"),
        (lambda: Corpus.from_tokens(), "words, tags or both"),
        (lambda: Corpus([["a"]], [[]]), "from_tokens"),
        (lambda: Corpus.from_ids([[2]], n_word_types=2), "less than 2"),
        (lambda: Corpus.from_ids([[-1]], n_word_types=2), "at least 0"),
        (lambda: Corpus.from_ids([[2**32]], n_word_types=2), "less than 2"),
        (lambda: Corpus.from_ids([[0.5]], n_word_types=2), "whole numbers"),
        (lambda: Corpus.from_matrices([[0.5]]), "TF-IDF"),
        (lambda: Corpus.from_matrices([[-1]]), "0 or more"),
        (lambda: Corpus.from_matrices([[np.nan]]), "whole numbers"),
        (lambda: Corpus.from_matrices([[2**31, 2**31]]), "limit"),
        (lambda: Corpus.from_matrices([1, 2]), "documents x types"),
        (lambda: Corpus.from_matrices([[1, 1]], word_vocabulary=["a"]), "2 columns"),
        (lambda: Corpus.from_matrices([[1, 1]], word_vocabulary=["a", "a"]), "twice"),
        (lambda: Corpus.from_dataframe(pd.DataFrame({"text": []})), "no column 'words'"),
        (lambda: Tokens(np.zeros(2, int), np.array([0, 2, 1, 2]), ("a",)), "must rise"),
        (lambda: Corpus.from_tokens([["a"]]).select([1]), "less than 1"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


def test_a_corpus_that_has_encoded_documents_is_sent_no_larger():
    corpus = Corpus.from_tokens([["a", "b"], ["c"]])
    before = pickle.dumps(corpus)
    corpus.encode([["c", "z"]])
    assert pickle.dumps(corpus) == before
    assert pickle.loads(before).encode([["c", "z"]]).words.ids.tolist() == [2]


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "bsr"])
@pytest.mark.parametrize(("dtype", "count"), [(np.uint8, 150), (np.int8, 100), (bool, 1)])
def test_repeated_entries_add_up_whatever_their_type(form, dtype, count):
    data = np.full(2, count, dtype)
    layout = (data, ([0, 0], [0, 0])) if form == "coo" else (data, [0, 0], [0, 2])
    layout = (data.reshape(2, 1, 1), *layout[1:]) if form == "bsr" else layout
    matrix = getattr(sparse, f"{form}_array")(layout, shape=(1, 1))
    assert len(Corpus.from_matrices(matrix).words) == 2 * count
    assert matrix.data.ravel().tolist() == [count, count]


@pytest.mark.parametrize("counts", [np.ma.masked_equal([[1, 9]], 9), [[1 + 2j]], np.array([[1]], "m8[s]")])
def test_what_is_not_a_count_is_not_made_one(counts):
    with pytest.raises(InputError, match="matrix of counts"):
        Corpus.from_matrices(counts)


def test_a_dict_names_the_columns_either_way_round():
    for vocabulary in {"z": 0, "a": 1}, {1: "a", 0: "z"}:
        assert spelled(Corpus.from_matrices([[2, 1]], word_vocabulary=vocabulary).words) == [["z", "z", "a"]]
    for vocabulary in {"z": 5, "a": 9}, {"z", "a"}:
        with pytest.raises(InputError, match="vocabulary"):
            Corpus.from_matrices([[2, 1]], word_vocabulary=vocabulary)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array])
def test_unnamed_columns_must_be_the_fits(form):
    def unnamed(n_words, n_tags=3):
        return Corpus.from_matrices(form(np.ones((1, n_words))), form(np.ones((1, n_tags))))

    assert len(unnamed(20).align(unnamed(20)).words) == 20
    named = Corpus.from_tokens([list("abc")])
    for fitted, new in (unnamed(20), unnamed(30)), (unnamed(20), unnamed(20, 2)), (named, unnamed(3)):
        with pytest.raises(InputError, match="unnamed columns"):
            fitted.align(new)
    with pytest.raises(InputError, match="both as words"):
        unnamed(3).align(named)
