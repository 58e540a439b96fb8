"""Timing, peak memory and Markdown tables. Memory is read from /proc, so this needs Linux."""

import gc
import re
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

#: A round repeats a quick call for about this long; a call slower than SLOW is timed in one round only.
ROUND, SLOW = 0.02, 2.0


@dataclass
class Measured:
    seconds: float
    extra_bytes: int
    result: Any


def resident(field: str) -> int:
    """The process's resident bytes now (``VmRSS``) or at their peak (``VmHWM``)."""
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def once(call: Callable[[], Any]) -> Measured:
    """One call, and how far it raises resident memory."""
    time.sleep(0.1)  # JAX frees its buffers in the background, which would hide the next call's
    Path("/proc/self/clear_refs").write_text("5")  # forget the earlier peak
    before, start = resident("VmRSS"), time.perf_counter()
    result = call()
    return Measured(time.perf_counter() - start, resident("VmHWM") - before, result)


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def interleaved(calls: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, Measured]:
    """The median time of each call, with the calls taking turns so that a slow spell hits them all."""
    gc.collect()
    first = {name: once(call) for name, call in calls.items()}
    times = {name: [measured.seconds] for name, measured in first.items()}
    for _ in range(rounds - 1):
        for name, call in calls.items():
            end = time.perf_counter() + ROUND
            while first[name].seconds < SLOW and (start := time.perf_counter()) < end:
                call()
                times[name].append(time.perf_counter() - start)
    return {name: Measured(median(times[name]), m.extra_bytes, m.result) for name, m in first.items()}


def milliseconds(measured: Measured | None) -> str:
    if measured is None:
        return "–"
    return f"{measured.seconds * 1e3:.3g}" if measured.seconds < 0.1 else f"{measured.seconds * 1e3:,.0f}"


def table(title: str, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Print each row as soon as it is measured."""
    header = list(header)
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
