import os
import signal
import subprocess
import sys
import time
from contextlib import nullcontext, suppress

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kensan.inputs.errors import InputError
from kensan.validation.jtm.tasks import TASKS
from kensan.validation.protocol.messages import Broken, Declined, ProgramError
from kensan.validation.protocol.program import Limits, Program

REQUESTS = [{"protocol": 1, "task": "jtm.log_joint", "number": number} for number in range(2)]
REPLY = """echo '{"value": 1}'"""
PATIENT = Limits(seconds=300, mebibytes=1)


def shell(script, limits=PATIENT):
    return Program(("sh", "-c", script), TASKS, limits)


def values(replies):
    return [float(reply["value"]) for reply in replies]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("lines", ["sys.stdin", "sys.stdin.readlines()"])
def test_a_large_batch_is_answered_in_order_however_it_is_read(lines):
    script = (
        f"import json, sys\nfor line in {lines}:\n"
        "    print('log' * 500, file=sys.stderr)\n"
        "    print(json.dumps({'value': json.loads(line)['number'], 'padding': line}))"
    )
    requests = [{"task": "jtm.log_joint", "number": n, "words": [0] * 5000} for n in range(300)]
    assert values(Program((sys.executable, "-S", "-c", script), TASKS, PATIENT)(requests)) == list(range(300))


def test_blank_lines_a_byte_order_mark_and_other_line_ends_are_harmless():
    program = shell(r"""printf '\357\273\277{"value": 1}\r\n\r\n  {"unsupported": "no"}'""")
    first, second = program(REQUESTS)
    assert (first["value"], second) == (1, Declined("no"))


def test_the_command_is_not_given_to_a_shell(tmp_path):
    with pytest.raises(ProgramError, match=r"not found.*without a shell"):
        Program((f"touch {tmp_path}/made",), TASKS)(REQUESTS)
    with pytest.raises(ProgramError, match=r"\$HOME ; touch"):
        Program(("echo", "$HOME", ";", "touch", f"{tmp_path}/made"), TASKS)(REQUESTS)
    assert not list(tmp_path.iterdir())


def test_a_script_that_cannot_be_executed(tmp_path):
    (script := tmp_path / "sampler.py").touch()
    with pytest.raises(ProgramError, match=r"Permission denied.*interpreter"):
        Program((str(script),), TASKS)(REQUESTS)


@pytest.mark.parametrize(
    ("script", "cause", "pending"),
    [
        ("exit 7", "crashed: it exited with status 7", 0),
        (f"{REPLY}; {REPLY}; exit 1", "status 1 after 2 of 2", 1),
        ("""printf '{"val'; kill -SEGV $$""", "killed by signal 11", 0),
        ("echo Loading...", "'Loading...'.*logs to standard error", 0),
        (REPLY, "Too few replies.*after 1 of 2", 1),
        ("""yes '{"value": 1}'""", "Too many replies", 1),
        ("""echo '{"value": 1,5}'""", "not valid JSON.*1,5", 0),
        ("""printf '{\n"value": 1}\n'""", "one object on one line", 0),
        ("cat /dev/zero", "output limit of 1 MiB", 0),
        ("yes ''", "output limit of 1 MiB", 0),
        ("yes last words >&2", "logs passed the output limit", 0),
    ],
)
def test_misbehaviour_is_named_with_the_request_and_the_log(script, cause, pending):
    with pytest.raises(ProgramError, match=cause) as caught:
        shell(f"seq 5000 >&2; echo last words >&2; {script}")(REQUESTS)
    message = str(caught.value)
    assert f'"number":{pending}' in message
    assert "last words" in message.partition("standard error:\n")[2]
    assert len(message) < 1000


@pytest.mark.parametrize("spelling", ["NaN", "-nan", "inf", "-Inf", "+Inf", "NA", "-nan(ind)", "null"])
def test_a_number_that_is_not_finite_spoils_one_reply(spelling):
    first, second = shell(f"""echo '{{"value": {spelling}}}'; {REPLY}""")(REQUESTS)
    assert first.not_finite
    assert second["value"] == 1


def crashing(condition, flush):
    script = (
        "import json, os, sys\nfor seen, line in enumerate(sys.stdin):\n"
        f"    n = json.loads(line)['number']\n    if {condition}: os._exit(3)\n"
        f"    print(json.dumps({{'value': n}}), flush={flush})"
    )
    return Program((sys.executable, "-S", "-E", "-c", script), TASKS, PATIENT)


@pytest.mark.parametrize("flush", [True, False])
def test_a_crash_is_put_down_to_its_own_request_and_the_rest_are_answered(flush):
    replies = crashing("n in (7, 30)", flush)([REQUESTS[0] | {"number": n} for n in range(40)])
    assert [n for n, reply in enumerate(replies) if isinstance(reply, Broken)] == [7, 30]
    assert all(reply["value"] == n for n, reply in enumerate(replies) if n not in (7, 30))


def test_a_crash_that_needs_earlier_requests_is_not_lost():
    replies = crashing("seen == 2", flush=True)([REQUESTS[0]] * 3)
    assert "only when sent several requests" in replies[2].reason


def test_a_program_that_keeps_crashing_is_not_started_for_ever():
    replies = crashing("n > 0", flush=True)([REQUESTS[0] | {"number": n} for n in range(500)])
    assert "not sent" in replies[-1].reason


@pytest.mark.parametrize("script", ["sleep 600", "exec >&- 2>&-; sleep 600", f"{REPLY}; {REPLY}; sleep 600"])
def test_a_hang_times_out(script):
    with pytest.raises(ProgramError, match=r"timed out.*--timeout"):
        shell(script, Limits(0.3, 1))(REQUESTS)


@pytest.mark.parametrize("seconds", [0, -1, float("nan")])
def test_a_timeout_is_positive(seconds):
    with pytest.raises(InputError, match="timeout"):
        Limits(seconds, 1)


def test_the_error_abridges_a_large_request_and_disarms_the_log():
    request = {"task": "jtm.log_joint", "words": [[7] * 1000] * 1000}
    with pytest.raises(ProgramError) as caught:
        shell(r"printf '\033[2J\377' >&2")([request])
    assert '[7,7,7,7,"... 996 more"]' in str(caught.value)
    assert str(caught.value).endswith("\\x1b[2J�")
    assert caught.value.request == request


@pytest.mark.parametrize("ending", ["", "echo oops; sleep 600", "exit 1"])
def test_no_descendant_is_left_behind(tmp_path, ending):
    daemon = "import subprocess as s; print(s.Popen(['sleep', '600'], start_new_session=True).pid)"
    pids = tmp_path / "pids"
    script = f'sleep 600 & echo $$ $! > {pids}; {sys.executable} -S -c "{daemon}" >> {pids}'
    with pytest.raises(ProgramError) if ending else nullcontext():
        assert values(shell(f"{script}; {REPLY}; {REPLY}; {ending}")(REQUESTS)) == [1, 1]
    assert len(pids.read_text().split()) == 3
    wait_until(lambda: all(map(is_gone, pids.read_text().split())))


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_takes_the_program_with_it(tmp_path, interruption):
    pids = tmp_path / "pids"
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from kensan.validation.protocol.program import Program\n"
        f"Program(('sh', '-c', 'sleep 600 & sleep 0.2; echo $$ $! > {pids}; wait'), {{}})([{{'task': ''}}])"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as runner:
        wait_until(lambda: pids.exists() and pids.read_text())
        os.kill(runner.pid, interruption)
    wait_until(lambda: all(map(is_gone, pids.read_text().split())))


FRAGMENTS = st.sampled_from([b'{"value":', b"1", b"}", b"\n", b"[" * 100_000, b"9" * 5000, b'{"value":1}\n'])


@given(output=st.lists(FRAGMENTS | st.binary(max_size=4), max_size=6).map(b"".join))
def test_any_output_gives_replies_or_a_clear_error(tmp_path_factory, output):
    (path := tmp_path_factory.getbasetemp() / "output").write_bytes(output)
    try:
        assert len(Program(("cat", str(path)), TASKS, PATIENT)(REQUESTS)) == 2
    except ProgramError as error:
        assert error.request in REQUESTS
        assert len(str(error)) < 1500
