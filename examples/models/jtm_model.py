"""The joint topic model on three documents. Its words are w, with topics z; its tags x, with topics y."""

import kensan
from kensan.fast import JointTopicModel

words, tags = [[0, 0, 1, 3], [1, 2, 2], [0, 2, 3, 3, 4]], [[0], [1, 2], [1]]
corpus = kensan.Corpus.from_ids(words, tags, n_word_types=5, n_tag_types=3)
model = kensan.pymc_model(JointTopicModel(3, alpha=0.7, beta=0.3, gamma=0.5), corpus)
