"""Kensan's Gaussian process against scikit-learn, GPy, tinygp and PyMC, as Markdown tables.

    KENSAN_DATA=... python benchmarks/gp/run.py [SECTION ...] [--sizes N ...]

It installs the peers into ``.peers/gp`` with uv. All the libraries then run in one process, on one core,
with the same NumPy, SciPy and BLAS.
"""

import argparse
import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

PEERS = Path(__file__).parents[2] / ".peers" / "gp"
REQUIREMENTS = ("GPy==1.16.*", "tinygp==0.3.*", "scikit-learn==1.10.*")
SECTIONS = ("likelihood", "quasisep", "prediction", "fits", "nuts", "inducing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all"
    )
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 1000, 4000], metavar="N")
    arguments = parser.parse_args()
    chosen = arguments.sections or SECTIONS
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    if "fits" in chosen and "KENSAN_DATA" not in os.environ:
        parser.error("fits needs KENSAN_DATA, a folder that holds regression/{yacht,energy,concrete}.csv")

    install = ["uv", "pip", "install", "--quiet", "--python", sys.executable, "--target", str(PEERS)]
    subprocess.run([*install, *REQUIREMENTS], check=True)
    sys.path.append(str(Path(__file__).parents[1]))
    sys.path.append(str(PEERS))  # last, so that the project's own NumPy and SciPy win

    # Before any library starts its threads. The two OpenBLAS overrides can slow LAPACK, and so the floor.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    import sections

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["this processor"]
    packages = ("numpy", "scipy", "numba", "scikit-learn", "GPy", "tinygp", "jax", "pymc", "nutpie")
    print(f"One core of {processor[0]};", ", ".join(f"{name} {version(name)}" for name in packages))
    for name in chosen:
        getattr(sections, name)(arguments.sizes)


if __name__ == "__main__":
    main()
