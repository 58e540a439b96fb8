"""Applying a saved model to a file: one row of answers for each row of the file."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from kensan.fast.gp.posterior import Posterior
from kensan.fast.jtm.model import TopicFit
from kensan.fast.jtm.new_documents.inference import Inference
from kensan.inputs.corpus import Corpus, Tokens
from kensan.inputs.errors import InputError
from kensan.inputs.readers.corpora import FileCorpus, read_documents
from kensan.inputs.readers.files import FilePath
from kensan.inputs.readers.formats import Format, Source
from kensan.inputs.readers.layouts import CorpusLayout, DateOrder, DecimalMark, TableLayout
from kensan.inputs.readers.tables import read_inputs
from kensan.inputs.readers.tokenizer import Split
from kensan.storage.models import load_with_layout

GP_ANSWERS = ("mean", "sd_latent", "sd_observed", "lower_95", "upper_95")

_log = logging.getLogger(__name__)


def predict_file(
    model: FilePath,
    path: FilePath,
    *,
    text: str | Sequence[str] = (),
    tags: str | Sequence[str] = (),
    tokenizer: Split | None = None,
    use_tags: bool = False,
    top_tags: int = 3,
    seed: int = 0,
    inputs: str | Sequence[str] = (),
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    format: Format | None = None,
    vocabulary: FilePath | None = None,
) -> pd.DataFrame:
    """Read ``path`` as the saved ``model`` read its own data, and predict for every row.

    A topic model gives the numbers of known and of unseen words, the share of each topic, and the likeliest
    tags. A GP gives the inputs, ``mean``, ``sd_latent``, ``sd_observed`` and the 95% interval for a new
    observation; these are NaN where an input is missing. Both begin with the file's ``id``, if it has one.

    :param text: the columns of text, if their names are not the fit's.
    :param tags: the columns of tags, in the fit's order, if their names are not the fit's.
    :param tokenizer: the function that the fit was tokenised with, if it was your own.
    :param use_tags: infer topics from the file's tags too. By default they are used only if it has no words,
        so that predicted tags can be scored against them.
    :param inputs: a GP's input columns, in the fit's order, if their names are not the fit's.
    :param encoding: this and the other arguments are those of ``read_corpus`` and ``read_table``.
    """
    fit, layout = load_with_layout(model)
    source = Source.of(path, encoding, sheet)
    text, tags, inputs = (
        (names,) if isinstance(names, str) else tuple(names) for names in (text, tags, inputs)
    )
    if isinstance(fit, TopicFit) and isinstance(layout, CorpusLayout):
        if inputs or decimal or date_order:
            raise InputError(f"{model} is a topic model: --input, --decimal and --date-order are for a GP.")
        if (use_tags := use_tags or bool(tags)) and not fit.corpus.tags.n_types:
            raise InputError(f"{model} was fitted without tags, so it cannot use any.")
        layout = replace(layout, text=text or layout.text)
        corpus = read_documents(
            source,
            layout,
            tags if use_tags else None,
            tokenizer=tokenizer,
            format=format,
            vocabulary=vocabulary,
        )
        return _topic_answers(fit, corpus, use_tags, top_tags, seed)
    assert isinstance(fit, Posterior) and isinstance(layout, TableLayout)
    if text or tags or tokenizer or use_tags or format or vocabulary:
        raise InputError(
            f"{model} is a GP: --text, --tags, --use-tags, --format and --vocabulary are for topics."
        )
    x, ids = read_inputs(source, _renamed(layout, inputs), decimal, date_order)
    return with_ids(gp_answers(fit, x), ids)


def _renamed(layout: TableLayout, names: tuple[str, ...]) -> TableLayout:
    if not names:
        return layout
    if not len(set(names)) == len(names) == len(layout.inputs):
        fitted = [column.name for column in layout.inputs]
        raise InputError(f"Give --input once for each of the model's inputs, in their order: {fitted}.")
    return replace(
        layout, inputs=tuple(replace(c, name=n) for c, n in zip(layout.inputs, names, strict=True))
    )


def with_ids(rows: pd.DataFrame, ids: Sequence[str] | pd.Series | None) -> pd.DataFrame:
    """The rows after the file's ``id``, if it had one that is not among them already."""
    return (
        rows if ids is None or "id" in rows else pd.concat([pd.Series(ids, name="id"), rows], axis="columns")
    )


def gp_answers(posterior: Posterior, x: pd.DataFrame) -> pd.DataFrame:
    """``x``, whose columns are in the fit's order, with the predictions beside it."""
    known = x.dropna().set_axis(posterior.input_names or x.columns, axis="columns")
    if len(known) < len(x):
        _log.warning("%d of %d rows lack an input, and get no prediction.", len(x) - len(known), len(x))
    latent, noise = posterior.in_seconds().predict_latent(known), posterior.model.noise_variance
    if not isinstance(noise, float):
        _log.warning("The model has a noise variance for each point, so a new observation's is not known.")
        noise = np.nan
    sd_observed = np.sqrt(latent.variance + noise)
    reach = NormalDist().inv_cdf(0.975) * sd_observed
    answers = latent.mean, latent.sd, sd_observed, latent.mean - reach, latent.mean + reach
    inputs = x.rename(columns={name: f"{name} (input)" for name in GP_ANSWERS})
    return inputs.join(pd.DataFrame(dict(zip(GP_ANSWERS, answers, strict=True)), known.index))


def topic_shares(corpus: FileCorpus, theta: np.ndarray) -> pd.DataFrame:
    """Each document's share of each topic, after its ``id`` if the file had one."""
    return with_ids(pd.DataFrame(theta).add_prefix("topic_"), corpus.ids)


def _topic_answers(
    fit: TopicFit, corpus: FileCorpus, use_tags: bool, top_tags: int, seed: int
) -> pd.DataFrame:
    use_tags = use_tags or len(corpus.tags) > 0
    tags = corpus.tags if use_tags else Tokens.empty(corpus.n_documents)
    given = Corpus(_spelled_as(corpus.words, fit.corpus.words), _spelled_as(tags, fit.corpus.tags))
    inference = fit.infer(given, seed=seed)
    known = inference.corpus
    if unknown := np.count_nonzero(known.words.lengths + known.tags.lengths == 0):
        _log.warning(
            "%d document(s) hold nothing that the model knows, so their shares are the prior's.", unknown
        )
    counts = {"known_words": known.words.lengths, "unseen_words": given.words.lengths - known.words.lengths}
    if use_tags:
        counts |= {"known_tags": known.tags.lengths, "unseen_tags": given.tags.lengths - known.tags.lengths}
    columns = (
        topic_shares(corpus, inference.theta),
        _likeliest_tags(inference, top_tags),
        pd.DataFrame(counts),
    )
    return pd.concat(columns, axis="columns")


def _spelled_as(tokens: Tokens, fitted: Tokens) -> Tokens:
    """A file's tokens are all text, but a fit made in Python may have numbers among its types."""
    numbers = {str(token): token for token in fitted.vocabulary if isinstance(token, int)}
    vocabulary = tuple(numbers.get(str(token), token) for token in tokens.vocabulary)
    return replace(tokens, vocabulary=vocabulary) if numbers else tokens


def _likeliest_tags(inference: Inference, n: int) -> pd.DataFrame:
    columns = {}
    if n and inference.corpus.tags.n_types:
        for rank, rows in inference.top_tags(n).groupby("rank"):
            columns[f"tag_{rank}"] = rows["tag"].to_numpy()
            columns[f"tag_{rank}_probability"] = rows["probability"].to_numpy()
    return pd.DataFrame(columns)
