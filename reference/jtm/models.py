"""The joint topic model in PyMC: the ground truth that every other oracle is tied to."""

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Concentration, Priors


def explicit_model(corpus: Corpus, n_topics: int, priors: Priors) -> pm.Model:
    """The generative story, with a topic ``z`` for every word ``w`` and a topic ``y`` for every tag ``x``::

        theta_d ~ Dirichlet(alpha)    z_dn ~ Categorical(theta_d)    w_dn ~ Categorical(phi[z_dn])
        phi_k   ~ Dirichlet(beta)     y_dm ~ Categorical(theta_d)    x_dm ~ Categorical(psi[y_dm])
        psi_k   ~ Dirichlet(gamma)

    A corpus without tags has no psi, y or x: the model is then LDA.
    """
    words, tags = corpus.words, corpus.tags
    with pm.Model() as model:
        theta = _dirichlet_rows("theta", priors.alpha, corpus.n_documents, n_topics)
        if len(words):
            phi = _dirichlet_rows("phi", priors.beta, n_topics, words.n_types)
            z = pm.Categorical("z", theta[words.documents])
            pm.Categorical("w", phi[z], observed=words.ids)
        if len(tags):
            psi = _dirichlet_rows("psi", priors.gamma, n_topics, tags.n_types)
            y = pm.Categorical("y", theta[tags.documents])
            pm.Categorical("x", psi[y], observed=tags.ids)
    return model


def marginal_model(corpus: Corpus, n_topics: int, priors: Priors) -> pm.Model:
    """The same model with z and y summed out, which leaves only continuous variables for NUTS::

        w_dn ~ Categorical(theta_d phi)        x_dm ~ Categorical(theta_d psi)

    NUTS is clean for priors of 0.5 or more, and diverges near 0.1.
    """
    words, tags = corpus.words, corpus.tags
    with pm.Model(check_bounds=False) as model:  # the checks cannot fail here, and slow the compiler
        theta = _dirichlet_rows("theta", priors.alpha, corpus.n_documents, n_topics)
        if len(words):
            phi = _dirichlet_rows("phi", priors.beta, n_topics, words.n_types)
            pm.Categorical("w", (theta @ phi)[words.documents], observed=words.ids)
        if len(tags):
            psi = _dirichlet_rows("psi", priors.gamma, n_topics, tags.n_types)
            pm.Categorical("x", (theta @ psi)[tags.documents], observed=tags.ids)
    return model


def _dirichlet_rows(name: str, prior: Concentration, rows: int, columns: int) -> TensorVariable:
    return pm.Dirichlet(name, np.full(columns, prior, float), shape=(rows, columns))
