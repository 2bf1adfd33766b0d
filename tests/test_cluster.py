"""A real scheduler and two worker processes on loopback."""

import json
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from helpers import (
    TESTS,
    easy,
    endless,
    eventually,
    holds,
    processes_naming,
    run,
    save,
    start,
    unsatisfiable,
    wrapped,
    written,
)

import instaware
from instaware.portfolio.options import Options
from instaware.store.database import Store

distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")


def worker(address, folder):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host=127.0.0.1"]
    command += ["--nthreads=1", "--no-nanny", "--no-dashboard"]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        local.processes_of_ours = [worker(local.scheduler_address, folder) for _ in range(2)]
        assert eventually(lambda: len(local.scheduler.workers) == 2, 60)
        yield local
        for process in local.processes_of_ours:
            process.kill()
            process.wait()


def idle(cluster):
    with distributed.Client(cluster, set_as_default=False) as client:
        return not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values())


def test_built_in_engines(cluster, tmp_path):
    sources, options = (
        [easy(), unsatisfiable(), [[1], [-1, 2]]],
        {"cluster": cluster.scheduler_address},
    )
    files = [save(tmp_path / f"{n}.cnf", clauses) for n, clauses in enumerate(sources)]
    results = sorted(
        instaware.stream([*files, tmp_path / "no.cnf"], **options), key=lambda r: r.instance
    )
    assert [result.status for result in results] == ["SAT", "UNSAT", "SAT", "ERROR"]
    assert holds(easy(), results[0].assignment)
    assert instaware.train(files, 2, **options).runs > 10
    assert instaware.evaluate(files[:1], budget=2, **options).summary["runs"] > 10
    tuned = instaware.tune(files[:2], 4, time=0.1, engine="saps", **options)
    assert "unsatisfiable" in " ".join(tuned.notes)


def test_a_run_that_reaches_the_limit_is_kept(cluster):
    (result,) = instaware.stream([endless()], time=2, cluster=cluster.scheduler_address)
    assert (
        result.status == "UNKNOWN" and sum(run.seconds for run in next(Store().episodes()).runs) > 1
    )


def test_a_search_without_a_limit_ends_with_its_driver(cluster, tmp_path):
    process = start(
        "stream", save(tmp_path / "e.cnf", endless()), "--cluster", cluster.scheduler_address
    )
    assert eventually(
        lambda: any(key.startswith("run") for key in list(cluster.scheduler.tasks)), 20
    )
    process.kill()
    process.communicate()
    assert eventually(lambda: idle(cluster))


def test_workers_need_no_shared_disk(cluster, tmp_path, monkeypatch):
    """The files are there only while the driver reads them."""
    from instaware.portfolio import remote

    target = Options(target=wrapped(tmp_path / "solver")).target
    (file,) = written(tmp_path / "set", [0.5])
    files, packed = target.needed_files(), remote._packed_file(str(file))
    monkeypatch.setattr(type(target), "needed_files", lambda self: files)
    monkeypatch.setattr(remote, "_packed_file", lambda name: packed)
    shutil.rmtree(tmp_path / "solver")
    shutil.rmtree(tmp_path / "set")
    (result,) = instaware.stream([file], target=target, cluster=cluster.scheduler_address)
    assert (result.status, result.runs[0].cost) == ("SUCCESS", 0.02)


def test_a_killed_driver_resumes(cluster, tmp_path):
    files = written(tmp_path / "set", [f"0.{n} slow" for n in range(1, 9)])
    scenario, address = wrapped(tmp_path), cluster.scheduler_address
    process = start("train", *files, "--target", scenario, "--cluster", address, "--no-holdout")
    assert eventually(lambda: Store().last() >= 2, 30)
    process.kill()
    process.communicate()
    before = list(Store().episodes())
    instaware.train(files, 2, target=scenario, cluster=address, hold_out=False)
    after = list(Store().episodes())
    assert after[: len(before)] == before
    assert after[len(before)].name not in {episode.name for episode in before}
    assert eventually(lambda: not processes_naming(TESTS / "wrapper.py"))


def test_a_killed_worker_loses_no_run_and_none_counts_twice(cluster, tmp_path):
    files = written(tmp_path / "set", [f"0.{n} slow" for n in range(10, 34)])
    options = ["--target", wrapped(tmp_path), "--cluster", cluster.scheduler_address, "--json"]
    process = start("stream", *files, *options, "--param", "x=0.3")
    lines = [process.stdout.readline() for _ in range(4)]
    victim = cluster.processes_of_ours[0]
    assert eventually(lambda: len(processes_naming(tmp_path / "set")) > 2)  # both are in a run
    victim.kill()
    results = list(map(json.loads, lines + process.stdout.readlines()))
    assert process.wait() == 0 and {result["status"] for result in results} == {"SUCCESS"}
    once = Counter(map(str, files))
    assert Counter(result["instance"] for result in results) == once
    assert Counter(e.name for e in Store().episodes() for _ in e.runs) == once


def test_an_address_that_is_none(easy_file):
    done = run("stream", easy_file, "--cluster", "nonsense://")
    assert (
        done.returncode == 1
        and "no Dask scheduler" in done.stderr
        and "Traceback" not in done.stderr
    )


def test_a_call_ends_when_every_worker_has_left(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_INSTAWARE__WORKER_WAIT", "1")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        only = worker(local.scheduler_address, tmp_path)
        assert eventually(lambda: local.scheduler.workers, 60)
        process = start(
            "stream", save(tmp_path / "e.cnf", endless()), "--cluster", local.scheduler_address
        )
        assert eventually(lambda: local.scheduler.tasks, 20)
        only.kill()
        only.wait()
        assert "no worker for 1 s" in process.communicate(timeout=20)[1] and process.returncode == 1
