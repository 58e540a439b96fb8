"""Every public function and command on a small and a large simulated input, as Markdown tables.

    python benchmarks/interfaces/run.py [python] [commands] [--only TEXT]

It needs Linux, a C compiler and Node.js.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import calls
from measuring import in_fresh_process, interleaved, table
from scenario import SIZES, Scenario

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"
SECTIONS = ("python", "commands")


def seconds(value: float) -> str:
    return f"{value:.2g}" if 1e-4 <= value < 10 else f"{value:.0f}" if value >= 10 else f"{value:.5f}"


def run(command: list[str], folder: Path, **environment: str) -> tuple[float, float]:
    """The wall time of a process, and the peak MiB of it or its largest child."""
    start, variables = time.perf_counter(), os.environ | environment
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != ("wrong.py" in command):
            log.seek(0)
            sys.exit(f"{shlex.join(command)} ended with status {process.returncode}.\n{log.read().decode()}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def time_calls(size: str, folder: Path, expressions: list[str]) -> dict[str, tuple[float, float]]:
    """Each expression's median seconds, and the MiB by which it raises the peak."""
    os.chdir(folder)
    scenario, small, found = Scenario(size), Scenario("small"), {}
    for expression in expressions:
        code = compile(expression, expression, "eval")
        with chdir(folder.with_name("small")):
            eval(code, {}, small)  # imports, and loads the compiled code
        names = {name: scenario[name] for name in code.co_names if name in scenario}
        (measured,) = interleaved({"": partial(eval, code, names)}, 3).values()
        found[expression] = measured.seconds, max(measured.extra_bytes, 0) / 2**20
    return found


def python(folders: dict[str, Path], only: str) -> None:
    expressions = [expression for expression in calls.PYTHON if only in expression]
    small, large = (in_fresh_process(time_calls, *pair, expressions) for pair in folders.items())

    def row(expression: str) -> list[str]:
        script = f"from scenario import Scenario; eval({expression!r}, {{}}, Scenario('small'))"
        cold, _ = run([sys.executable, "-c", script], folders["small"], PYTHONPATH=str(HERE))
        times = cold, small[expression][0], large[expression][0]
        return [f"`{expression}`", *map(seconds, times), f"{large[expression][1]:,.0f}"]

    table("Python, in seconds", ["Call", "New process", "Small", "Large", "MiB"], map(row, expressions))


def commands(folders: dict[str, Path], only: str) -> None:
    folder = folders["small"]
    subprocess.run(["cc", "-O2", "-o", folder / "jtm", EXAMPLES / "jtm.c"], check=True)
    right = (EXAMPLES / "jtm.py").read_text()
    (folder / "wrong.py").write_text(right.replace("totals[k] + beta_sum", "totals[k] + beta"))

    def kensan(line: str, size: str, **environment: str) -> tuple[float, float]:
        words = (word.format(k=SIZES[size].topics, examples=EXAMPLES) for word in line.split())
        return run([sys.executable, "-m", "kensan", *words], folders[size], **environment)

    def row(line: str) -> list[str]:
        with tempfile.TemporaryDirectory() as cache:
            empty = {"NUMBA_CACHE_DIR": cache, "PYTENSOR_FLAGS": f"base_compiledir={cache}"}
            runs = [kensan(line, "small", **empty) for _ in range(2)]
            runs += [kensan(line, "large", **empty)] if line in calls.ON_FILES else []
        label = line.format(k="K", examples="examples")
        return [f"`{label}`", *(seconds(wall) for wall, _ in runs), f"{runs[-1][1]:,.0f}"]

    for title, lines, columns in (
        ("Commands on files", calls.ON_FILES, ["Small", "Large"]),
        ("Other commands", calls.WITHOUT_FILES, ["Later runs"]),
    ):
        chosen = (line for line in lines if only in line)
        table(f"{title}, in seconds", ["`kensan`", "First run", *columns, "MiB"], map(row, chosen))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="python, commands; by default both")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the calls that hold this text")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as root:
        folders = {size: Path(root, size) for size in SIZES}
        for size, folder in folders.items():
            in_fresh_process(Scenario(size).write_files, folder)
        for name in arguments.sections or SECTIONS:
            {"python": python, "commands": commands}[name](folders, arguments.only)


if __name__ == "__main__":
    main()
