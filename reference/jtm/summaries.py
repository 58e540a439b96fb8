"""Scores of fitted topics, straight from their definitions."""

from itertools import combinations, permutations
from math import log

import numpy as np

from kensan.inputs.corpus import Tokens
from kensan.inputs.parameters import Array


def coherence(top_words: list[int], words: Tokens) -> float:
    """The mean over pairs of NPMI = log(p_ij / (p_i p_j)) / -log p_ij, each p a share of the documents.

    Its limits are -1 for words that never meet, and 1 for words that are in every document.
    """
    documents = [set(document) for document in words.to_lists()]

    def share(*types: int) -> float:
        return sum(document.issuperset(types) for document in documents) / len(documents)

    def npmi(i: int, j: int) -> float:
        both = share(i, j)
        return 2 * both - 1 if both in (0, 1) else log(both / (share(i) * share(j))) / -log(both)

    return float(np.mean([npmi(i, j) for i, j in combinations(top_words, 2)]))


def matched_similarities(phi: Array, other: Array) -> Array:
    """1 - the Hellinger distance from each topic to its partner, in the best of all K! pairings."""
    pairings = (
        1 - np.linalg.norm(np.sqrt(phi) - np.sqrt(other[list(order)]), axis=1) / np.sqrt(2)
        for order in permutations(range(len(phi)))
    )
    return max(pairings, key=np.sum)
