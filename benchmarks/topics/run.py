"""Kensan's topic model against tomotopy and MALLET, as Markdown tables.

    KENSAN_DATA=... python benchmarks/topics/run.py [SECTION ...]

KENSAN_DATA is a folder that holds corpora/reuters21578.jsonl.gz and corpora/arxiv_cs.jsonl.gz.
tomotopy is installed from PyPI and MALLET from conda-forge, both into ``.peers``. Memory is read from /proc,
so this needs Linux.
"""

import argparse
import os
import re
import sys
from importlib.metadata import version
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import samplers
import sections

from kensan import read_corpus

FILES = {"Reuters": "reuters21578", "arXiv": "arxiv_cs"}
SECTIONS = ("sweeps", "threads", "inference", "memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all"
    )
    parser.add_argument("--corpora", nargs="+", choices=FILES, default=list(FILES))
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 100, 1000], metavar="K")
    parser.add_argument("--documents", type=int, help="use only so many of each corpus, for a quick look")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    if "KENSAN_DATA" not in os.environ:
        parser.error("set KENSAN_DATA to the folder that holds the corpora")

    samplers.install_peers()
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["this processor"]
    peers = ", ".join(f"{name} {number}" for name, number in samplers.VERSIONS.items())
    print(f"{os.cpu_count()} cores of {processor[0]}; numba {version('numba')}, {peers}.")
    corpora = {}
    for name in arguments.corpora:
        corpus = read_corpus(
            Path(os.environ["KENSAN_DATA"], "corpora", f"{FILES[name]}.jsonl.gz"), tags="tags"
        )
        corpora[name] = corpus.select(range(corpus.n_documents)[: arguments.documents])
        print(f"{name}: {corpora[name]}")
    bench = sections.Bench(corpora, arguments.topics)
    for name in arguments.sections or SECTIONS:
        getattr(bench, name)()


if __name__ == "__main__":
    main()
