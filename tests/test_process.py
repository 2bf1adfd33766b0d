"""Limits, signals and children. Waits are generous: the tight figures are the benchmarks' job."""

import contextlib
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from helpers import ENGINES, easy, endless, eventually, records, run, save, start, unsatisfiable

import instaware
from instaware.engines.local.search import KERNELS
from instaware.portfolio.options import Options
from instaware.portfolio.workspace import Workspace


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def descendants(process, count=2):
    """A guardian and its solver for each CDCL engine."""
    found = lambda: psutil.Process(process.pid).children(recursive=True)  # noqa: E731
    eventually(lambda: len(found()) >= count)
    return found()


@pytest.mark.parametrize("engine", ["auto", *ENGINES])
def test_time_limit_ends_every_engine(endless_file, engine):
    (record,) = records("solve", endless_file, "--time", 0.5, "--engine", engine, timeout=10)
    assert record["status"] == "UNKNOWN" and record["search_seconds"] > 0


def test_time_limit_ends_a_silent_input():
    with start("solve", "--time", 0.3) as process:
        assert process.wait(10) == 0
        assert process.stdout.read().endswith("s UNKNOWN\n")


@pytest.mark.parametrize("group", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_give_unknown(endless_file, number, group):
    process = start("solve", endless_file, start_new_session=True)
    children = descendants(process)
    (os.killpg if group else os.kill)(process.pid, number)
    output, errors = process.communicate(timeout=10)
    assert (output.splitlines()[-1], errors, process.returncode) == ("s UNKNOWN", "", 0)
    eventually(lambda: not any(map(alive, children)))


@pytest.mark.parametrize("engine", ["auto", "kissat"])
def test_no_child_outlives_sigkill(endless_file, engine):
    with start("solve", endless_file, "--engine", engine) as process:
        children = descendants(process)
        if engine == "auto":  # catch one while it is suspended
            eventually(lambda: any(child.status() == psutil.STATUS_STOPPED for child in children))
        process.kill()
    eventually(lambda: not any(map(alive, children)))


@pytest.mark.parametrize("victim", [0, 1], ids=["guardian", "solver"])
def test_the_others_go_on_when_an_engine_dies(tmp_path, victim):
    process = start("solve", save(tmp_path / "f.cnf", endless()), "--time", 2.5, "--jobs", 2)
    children = descendants(process)
    children[victim].kill()
    output, errors = process.communicate(timeout=20)
    assert (output.splitlines()[-1], errors) == ("s UNKNOWN", "")
    assert not victim or "c warning: cadical failed: it was ended by signal 9" in output
    eventually(lambda: not any(map(alive, children)))


def test_a_lone_engine_that_dies_is_not_an_answer(endless_file):
    process = start("solve", endless_file, "--engine", "kissat")
    descendants(process)[1].kill()
    output, _ = process.communicate(timeout=10)
    assert "c warning: kissat failed" in output and output.endswith("s UNKNOWN\n")


@pytest.mark.parametrize("command", ["solve", "stream", "features", "predict"])
def test_a_closed_pipe_is_quiet(easy_file, command):
    reading, writing = os.pipe()
    os.close(reading)
    done = run(command, easy_file, capture_output=False, stdout=writing, stderr=-1)
    os.close(writing)
    assert done.stderr == ""


def test_the_api_works_from_threads_and_leaves_nothing_behind():
    handlers = [signal.getsignal(number) for number in signal.Signals]
    before = set(psutil.Process().children(recursive=True))
    cancel = instaware.Deadline()
    with ThreadPoolExecutor(4) as pool:
        calls = [
            pool.submit(instaware.solve, easy()),
            pool.submit(instaware.solve, unsatisfiable(), engine="kissat"),
            pool.submit(instaware.solve, endless(), time=0.4),
            pool.submit(instaware.solve, endless(), engine="cadical", cancel=cancel),
        ]
        threading.Timer(0.5, cancel.stop).start()
    assert [call.result().status for call in calls] == ["SAT", "UNSAT", "UNKNOWN", "UNKNOWN"]
    assert handlers == [signal.getsignal(number) for number in signal.Signals]
    eventually(lambda: set(psutil.Process().children(recursive=True)) <= before)


@pytest.mark.parametrize("engine", ["saps", "probsat"])
def test_the_others_go_on_when_local_search_runs_out_of_memory(monkeypatch, engine):
    def no_room(*arguments, **params):
        raise MemoryError

    monkeypatch.setitem(KERNELS, engine, no_room)
    result = instaware.solve(unsatisfiable())
    assert result.status == "UNSAT"
    assert result.notes.count(f"warning: {engine} failed: out of memory") == 1


def test_a_signal_ends_a_process_that_is_stuck_on_its_output(tmp_path):
    with start("solve", save(tmp_path / "wide.cnf", [[300_000]]), "-q") as process:
        process.stdout.read(1)
        process.terminate()
        assert process.wait(10)


def test_two_runs_on_one_instance_do_not_starve_each_other():
    session = Workspace(Options(engine="saps")).session(endless(), instaware.Deadline())
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(session.run, [session.default("saps")] * 2, [0.2] * 2))
    assert min(run.cost for run in runs) >= 0.2


def test_an_engine_that_aborts_goes_on_under_another_setting(endless_file):
    with start("solve", endless_file, "--engine", "kissat", "--json", "-t", 2.5) as process:
        (first := descendants(process)[1]).send_signal(signal.SIGABRT)
        eventually(lambda: descendants(process)[-1] != first)
        assert "kissat failed" in process.communicate()[0]


def test_a_batch_system_that_resumes_every_process_cannot_hang_a_solve(endless_file):
    with start("solve", endless_file, "-t", 2, "--no-learn") as process:
        root, until = psutil.Process(process.pid), time.monotonic() + 20
        while process.poll() is None and time.monotonic() < until:
            with contextlib.suppress(psutil.Error):
                for member in root.children(recursive=True) * 300:
                    member.resume()
        process.kill()
        assert "s UNKNOWN" in process.stdout.read() and process.wait() == 0


def test_a_suspended_run_stays_so_though_it_is_sent_sigcont():
    with contextlib.closing(Workspace(Options())) as workspace:
        session = workspace.session(endless(), instaware.Deadline())
        session.advance(session.default("kissat"), 0.05)
        child = max(psutil.Process().children(recursive=True), key=lambda p: len(p.parents()))
        child.resume()
        assert eventually(lambda: child.status() == psutil.STATUS_STOPPED)
        session.close()
