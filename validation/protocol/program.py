"""A program in any language as an implementation: requests go to its standard input, one a line."""

import json
import math
import os
import re
import selectors
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kensan.inputs.errors import InputError
from kensan.validation.protocol.messages import (
    Broken,
    Declined,
    ProgramError,
    Reply,
    Request,
    Tasks,
    encode_request,
)
from kensan.validation.protocol.processes import contained
from kensan.validation.protocol.replies import verify_reply

_LOG_LINES, _LOG_BYTES = 20, 4000
_MAX_CRASHES, _TRIES_OF_A_TASK = 24, 2
#: How C, R, Go and others print what is not finite.
_NOT_FINITE = re.compile(r"[-+]?\b(?:nan(?:\(\w*\))?|na|inf(?:inity)?)(?!\w)", re.IGNORECASE)


@dataclass(frozen=True)
class Limits:
    #: The longest wait for the next reply, or for the exit after the last one.
    seconds: float
    #: The most that one reply may take, and the most that may be logged during one batch.
    mebibytes: int

    def __post_init__(self) -> None:
        if not 0 < self.seconds < math.inf:
            raise InputError(f"The timeout must be a positive number of seconds, not {self.seconds!r}.")


DEFAULT_LIMITS = Limits(seconds=120, mebibytes=256)
THOROUGH_LIMITS = Limits(seconds=1200, mebibytes=1024)


class Program:
    """Runs `command`, without a shell, once for each batch of requests, and again after a crash."""

    def __init__(self, command: tuple[str, ...], tasks: Tasks, limits: Limits = DEFAULT_LIMITS) -> None:
        self.command, self.tasks, self.limits = command, tasks, limits
        self._crashes = 0
        self._replied_to: set[str] = set()
        #: The crashes of each task, counting only requests that were sent alone.
        self._crashes_by_task: defaultdict[str, list[Broken]] = defaultdict(list)

    def __call__(self, requests: Sequence[Request]) -> list[Reply]:
        given_up = {
            task: crashes[0]
            for task, crashes in self._crashes_by_task.items()
            if len(crashes) >= _TRIES_OF_A_TASK and task not in self._replied_to
        }
        sent = [request for request in requests if request["task"] not in given_up]
        replies = iter(self._answer(sent) if sent else [])
        return [given_up.get(request["task"]) or next(replies) for request in requests]

    def _answer(self, requests: Sequence[Request]) -> list[Reply]:
        """Replies that a program had buffered die with it, so the request that crashed it has to be found."""
        replies, crash = self._start(requests)
        self._replied_to.update(request["task"] for request in requests[: len(replies)])
        if crash is None:
            return replies
        self._crashes += 1
        if len(requests) == 1:
            if not self._replied_to:
                raise ProgramError(crash.reason, requests[0], crash.log)
            self._crashes_by_task[requests[0]["task"]].append(crash)
            return [crash]
        first, *others = requests[len(replies) :]
        if self._crashes > _MAX_CRASHES:
            return [
                *replies,
                crash,
                *[Declined("not sent, as the program had crashed so often")] * len(others),
            ]
        again = self([first])
        half = 0 if isinstance(again[0], Broken) else len(others) // 2
        again += self(others[:half]) + self(others[half:])
        if not any(isinstance(reply, Broken) for reply in again):
            again[0] = replace(crash, reason=f"{crash.reason} It does so only when sent several requests.")
        return replies + again

    def _start(self, requests: Sequence[Request]) -> tuple[list[Reply], Broken | None]:
        """The replies, and the crash if that is why some are missing."""
        transcript = _Transcript(requests, self.tasks, self.limits)
        # A file never fills up as a pipe does, so the program may read and write in any order.
        with tempfile.TemporaryFile() as batch:
            batch.writelines(f"{encode_request(request)}\n".encode() for request in requests)
            batch.seek(0)
            try:
                with contained(self.command, batch) as (process, kill):
                    _listen(process, kill, transcript)
                return transcript.replies, transcript.finish(process.returncode)
            except OSError as error:
                raise ProgramError(self._why_not_started(error), requests[0]) from None
            except ProgramError as error:
                raise ProgramError(error.cause, transcript.pending, transcript.end_of_log()) from None

    def _why_not_started(self, error: OSError) -> str:
        name = self.command[0]
        cause = "not found" if isinstance(error, FileNotFoundError) else error.strerror
        advice = ""
        if shutil.which(name, os.F_OK, path=os.curdir):
            advice = (
                " The file exists: name its interpreter first, or give the path of an executable (./name)."
            )
        elif " " in name:
            advice = " The command runs without a shell: give each of its words as a separate argument."
        return f"Could not start {shlex.quote(name)}: {cause}.{advice}"


class _Transcript:
    """What the program has written so far. Each reply is verified as soon as its line is complete."""

    def __init__(self, requests: Sequence[Request], tasks: Tasks, limits: Limits) -> None:
        self.requests, self.tasks, self.limits = requests, tasks, limits
        self.replies: list[Reply] = []
        self.line, self.reply_bytes = bytearray(), 0
        self.log, self.log_bytes = b"", 0
        self.deadline = time.monotonic() + limits.seconds

    @property
    def pending(self) -> Request:
        return self.requests[min(len(self.replies), len(self.requests) - 1)]

    @property
    def progress(self) -> str:
        return f"after {len(self.replies)} of {len(self.requests)} replies"

    def add_output(self, chunk: bytes) -> None:
        self.reply_bytes += len(chunk)
        if self.reply_bytes > self.limits.mebibytes << 20:
            raise ProgramError(f"One reply passed the output limit of {self.limits.mebibytes} MiB.")
        while chunk:
            # Blank lines between replies are harmless.
            piece, newline, chunk = (chunk if self.line else chunk.lstrip()).partition(b"\n")
            self.line += piece
            if newline:
                self._end_line()

    def add_log(self, chunk: bytes) -> None:
        self.log, self.log_bytes = (self.log + chunk)[-_LOG_BYTES:], self.log_bytes + len(chunk)
        if self.log_bytes > self.limits.mebibytes << 20:
            raise ProgramError(f"The program's logs passed the output limit of {self.limits.mebibytes} MiB.")

    def end_of_log(self) -> str:
        return "\n".join(self.log.decode(errors="replace").rstrip().splitlines()[-_LOG_LINES:])

    def keep_time(self) -> None:
        if time.monotonic() > self.deadline:
            awaited = "exit" if len(self.replies) == len(self.requests) else "reply"
            raise ProgramError(
                f"The program timed out: it did not {awaited} within {self.limits.seconds:g} s, "
                f"{self.progress}. If it is only slow, raise the limit with --timeout."
            )

    def finish(self, status: int) -> Broken | None:
        if status:
            cause = f"exited with status {status}"
            if status < 0:
                cause = f"was killed by signal {-status} ({signal.strsignal(-status)})"
            if len(self.replies) == len(self.requests):
                raise ProgramError(f"The program crashed: it {cause} {self.progress}.")
            return Broken(f"The program crashed: it {cause}.", self.end_of_log())
        if self.line:
            self._end_line()
        if len(self.replies) < len(self.requests):
            raise ProgramError(
                f"Too few replies: the program exited {self.progress}. It must answer every line of its "
                'standard input, if only with {"unsupported": "why"}.'
            )
        return None

    def _end_line(self) -> None:
        reply = _decode(self.line.decode("utf-8-sig", errors="replace"))
        if len(self.replies) == len(self.requests):
            raise ProgramError(f"Too many replies: the program went on writing {self.progress}.")
        self.replies.append(verify_reply(self.tasks, self.pending, reply))
        self.line, self.reply_bytes = bytearray(), 0
        self.deadline = time.monotonic() + self.limits.seconds


def _decode(line: str) -> object:
    if not line.startswith("{"):
        raise ProgramError(
            f"Standard output holds a line that is not a JSON object: {line[:120]!r}. "
            "Only replies belong there; write logs to standard error."
        )
    try:
        return _parse(line)
    except json.JSONDecodeError as error:
        near = line[max(error.pos - 30, 0) : error.pos + 30]
        raise ProgramError(
            f"A reply is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}, near "
            f"{near!r}. Each reply is one object on one line, and its numbers are finite."
        ) from None
    except (ValueError, RecursionError):
        raise ProgramError("A reply is nested too deeply, or holds a number that is too long.") from None


def _parse(line: str) -> object:
    try:
        return json.loads(line)
    except json.JSONDecodeError:
        return json.loads(_NOT_FINITE.sub("NaN", line))


def _listen(process: subprocess.Popen[bytes], kill: Callable[[], None], transcript: _Transcript) -> None:
    """Feed both streams to the transcript until the program has exited and they are drained."""
    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as streams:
        # Logs come first, so that those written before a bad reply are in its error.
        streams.register(process.stderr, selectors.EVENT_READ, (0, transcript.add_log))
        streams.register(process.stdout, selectors.EVENT_READ, (1, transcript.add_output))
        exited = False
        while True:
            if not exited and (exited := process.poll() is not None):
                kill()  # A descendant would hold the pipes open.
            ready = streams.select(timeout=0 if exited else 0.02)
            if exited and not ready:
                return
            for stream, _ in sorted(ready, key=lambda event: event[0].data[0]):
                if chunk := os.read(stream.fd, 1 << 20):
                    stream.data[1](chunk)
                else:
                    streams.unregister(stream.fileobj)
            transcript.keep_time()
