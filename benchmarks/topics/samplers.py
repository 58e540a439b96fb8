"""The samplers behind one interface: run some more sweeps and say how long they took; give the topics."""

import importlib
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from kensan import Corpus
from kensan.fast import JointTopicModel

ALPHA, BETA, GAMMA = 0.1, 0.01, 0.01
PEERS = Path(__file__).resolve().parents[2] / ".peers"
TOMOTOPY, MALLET = PEERS / "tomotopy", PEERS / "mallet"
VERSIONS = {"tomotopy": "0.14.0", "mallet": "2.0.8"}


def install_peers() -> None:
    if not TOMOTOPY.exists():
        pip = (
            ["uv", "pip", "install", "--python", sys.executable]
            if shutil.which("uv")
            else [sys.executable, "-m", "pip", "install"]
        )
        subprocess.run(
            [*pip, "-q", "--no-deps", "--target", TOMOTOPY, f"tomotopy=={VERSIONS['tomotopy']}"], check=True
        )
    if not MALLET.exists():
        conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if conda is None:
            sys.exit("MALLET comes from conda-forge: put micromamba, mamba or conda on the PATH.")
        package = f"mallet={VERSIONS['mallet']}"
        subprocess.run(
            [conda, "create", "-q", "-y", "-p", MALLET, "-c", "conda-forge", package],
            check=True,
            stdout=sys.stderr,
        )


def import_tomotopy():
    if str(TOMOTOPY) not in sys.path:
        sys.path.append(str(TOMOTOPY))
    return importlib.import_module("tomotopy")


def timed(function, *arguments, **options):
    """The seconds that a call took, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def token_lists(corpus: Corpus):
    """Each document's words, as strings, one document at a time."""
    names, words = np.array(list(map(str, range(corpus.words.n_types))), object), corpus.words
    return (names[ids].tolist() for ids in np.split(words.ids, words.offsets[1:-1]))


class Kensan:
    """Every call goes through ``fit`` or ``resume``, and pays for building the tables and for the traces."""

    def __init__(self, corpus: Corpus, n_topics: int):
        self.corpus, self.model = corpus, JointTopicModel(n_topics, ALPHA, BETA, GAMMA)
        self.fit = None

    def sweep(self, sweeps: int) -> float:
        if self.fit is None:
            seconds, self.fit = timed(self.model.fit, self.corpus, sweeps, progress=False)
        else:
            seconds, self.fit = timed(self.fit.resume, self.fit.sweeps_done + sweeps, progress=False)
        return seconds

    def topics(self):
        return self.fit.state.word_topics


class Tomotopy:
    """Adding the documents and building the tables are not timed."""

    def __init__(self, corpus: Corpus, n_topics: int):
        self.model = import_tomotopy().LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=1)
        self.model.optim_interval = 0
        for document in filter(None, token_lists(corpus)):
            self.model.add_doc(document)
        self.model.train(0, workers=1)

    def sweep(self, sweeps: int) -> float:
        return timed(self.model.train, sweeps, workers=1)[0]

    def topics(self):
        return np.concatenate([document.topics for document in self.model.docs])


class Mallet:
    """Starting Java, reading the documents and building the tables are not timed."""

    def __init__(self, corpus: Corpus, n_topics: int, folder: Path):
        documents, self.output = folder / "documents.txt", folder / "topics.bin"
        documents.write_text("".join(" ".join(document) + "\n" for document in token_lists(corpus)))
        source = Path(__file__).with_name("MalletChain.java")
        arguments = documents, self.output, corpus.words.n_types, n_topics, ALPHA, BETA
        command = [
            MALLET / "bin" / "java",
            "-Xmx4g",
            "-cp",
            MALLET / "dist" / "*",
            source,
            *map(str, arguments),
        ]
        self.java = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def wait_until_ready(self) -> None:
        if self.java.stdout.readline() != "ready\n":
            sys.exit("MALLET did not start.")

    def sweep(self, sweeps: int) -> float:
        print(sweeps, file=self.java.stdin, flush=True)
        return float(self.java.stdout.readline())

    def topics(self):
        return np.fromfile(self.output, ">u2").astype(np.uint16)

    def close(self) -> None:
        self.java.communicate()
