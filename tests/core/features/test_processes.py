"""Nothing is lost to a kill, a full disk, a neighbour or a dying worker. Each is tried on real processes."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import Client

import harness
from harness.features.local_cluster import allotted_cores
from harness.features.remote_calls import SCHEDULER_LOST
from harness.features.worker import _use_the_threads_asked_for
from support import BENCH, bench, refusal

PLUGIN = Path(__file__).with_name("slow_encoder.py")
PEOPLE = 60


@pytest.fixture
def start(files, tmp_path, monkeypatch):
    monkeypatch.setenv("SLOW_LOG", str(tmp_path / "log"))
    Path("log").touch()
    with ExitStack() as stack:

        def start(*command, **options):
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def run(start, files):
    command = (BENCH, "run", *files, "--outcome", "score", "--plugin", PLUGIN, "--encoder", "slow", "--device", "cpu")
    return lambda *more, **options: start(*command, "--head", "nearest", "--json", *more, **options)


def finished(process):
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return json.loads(out)


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def encoders():
    return Path("log").read_text().split()


@pytest.fixture
def expected_mse(tables):
    """From the same features, computed here and never stored by the runs under test."""
    Path("quick.py").write_text("""
import harness, numpy as np
class Quick(harness.Encoder):
    def encode(self, units):
        return np.array([[np.bincount(list(" ".join(unit).encode()), minlength=500)] for unit in units])
@harness.hookimpl
def register_encoders():
    yield harness.Plugin("quick", "", Quick)
""")
    Path("head.py").write_text(PLUGIN.read_text().replace("shards.FIRST_SHARD_BYTES, shards.SHARD_SECONDS", "_"))
    corpus = {"messages": tables[0], "outcomes": tables[1], "outcome": "score"}
    result = harness.run(**corpus, encoder="quick", head="nearest", plugins=["quick.py", "head.py"])
    bench("cache", "purge")
    return pytest.approx(result.metrics["mse"].value, rel=1e-9)


def test_a_killed_or_interrupted_run_resumes(run, expected_mse):
    for number, done, status in ((signal.SIGKILL, 15, -signal.SIGKILL), (signal.SIGINT, 35, 130)):
        process = run(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        until(lambda done=done: len(encoders()) >= done)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == status
    record = finished(run())
    assert record["metrics"]["mse"]["value"] == expected_mse
    assert 0 < record["encoded"] < PEOPLE - 20
    assert len(encoders()) <= PEOPLE + 2 * 6  # at most a shard again, each time


def test_two_runs_share_a_store(run, expected_mse):
    for process in [run("--out", "a"), run("--out", "b")]:
        assert finished(process)["metrics"]["mse"]["value"] == expected_mse
    assert finished(run())["encoded"] == 0


def test_a_full_disk_is_a_clear_error_and_leaves_everything_whole(run, expected_mse):
    def refused(room, *more):
        process = run(*more, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
        assert "error: Cannot write to" in process.communicate()[1]
        assert process.returncode == 2
        assert not [path for path in Path().rglob(".*") if path.name.endswith(".partial") or "writing" in path.name]

    refused(1_000)  # while reading
    refused(13_000)  # while storing features
    assert finished(run("--out", "run"))["metrics"]["mse"]["value"] == expected_mse
    before = {path: path.read_bytes() for path in Path("run").rglob("*.*")}
    Path("big.py").write_text("""
import harness
class Wordy(harness.Analysis):
    def analyse(self, run):
        return harness.Findings(notes=["word " * 9999])
@harness.hookimpl
def register_analyses():
    yield harness.Plugin("wordy", "", Wordy)
""")
    refused(30_000, "--out", "run", "--plugin", "big.py", "--analysis", "wordy")  # while writing the record
    assert {path: Path("run/earlier-1", path.relative_to("run")).read_bytes() for path in before} == before
    result = harness.Result.load("run")
    assert (result.metrics["mse"].value, result.record.unfinished) == (expected_mse, ["wordy"])


@pytest.fixture
def cluster(start, tmp_path):
    """A real scheduler and two workers, which have a store and a working folder of their own."""
    Path("elsewhere").mkdir()
    address, dask = tmp_path / "scheduler.json", (sys.executable, "-m", "dask")
    shared = (
        "--scheduler-file",
        address,
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    )
    scheduler = start(*dask, "scheduler", "--port", "0", *shared)
    environment = {**os.environ, "BENCH_CACHE_DIR": "unused", "SLOW_SECONDS": "0.05"}

    def start_worker():
        return start(*dask, "worker", "--no-nanny", "--nthreads", "1", *shared, cwd="elsewhere", env=environment)

    workers = [start_worker(), start_worker()]
    with Client(scheduler_file=str(address), set_as_default=False) as client:
        client.wait_for_workers(2, timeout=90)
        yield SimpleNamespace(client=client, scheduler=scheduler, workers=workers, start_worker=start_worker)


@pytest.mark.slow
def test_a_cluster_gives_the_local_result_and_outlives_a_worker(run, cluster, expected_mse, tiny, tables):
    client, workers = cluster.client, cluster.workers
    process = run("--cluster", client.scheduler.address)
    until(lambda: min(encoders().count(str(worker.pid)) for worker in workers) >= 5)
    workers[0].kill()
    record = finished(process)
    assert (record["metrics"]["mse"]["value"], record["encoded"], record["device"]) == (
        expected_mse,
        PEOPLE,
        "cpu (cluster)",
    )
    assert set(encoders()) == {str(worker.pid) for worker in workers}
    assert not list(Path("elsewhere").rglob("*.safetensors"))

    given = {"messages": tables[0], "outcomes": tables[1], "outcome": "score", "encoder": tiny, "device": "cpu"}
    remote = harness.run(**given, cluster=client)
    assert harness.run(**given).record.encoded == 0
    bench("cache", "purge")
    np.testing.assert_allclose(
        remote.predictions["predicted"], harness.run(**given).predictions["predicted"], atol=1e-5
    )


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_lost_scheduler_is_one_line_and_the_run_can_go_on(run, cluster, expected_mse, ending):
    process = run("--cluster", cluster.client.scheduler.address)
    until(lambda: len(encoders()) >= 25)
    cluster.scheduler.send_signal(ending)
    errors = process.communicate(timeout=120)[1]
    assert [line for line in errors.splitlines() if "Encoding with" not in line] == [f"error: {SCHEDULER_LOST}"]
    assert process.returncode == 2
    record = finished(run())
    assert record["metrics"]["mse"]["value"] == expected_mse
    assert 0 < record["encoded"] < PEOPLE


@pytest.mark.slow
def test_a_run_with_no_worker_left_says_so_and_finishes_when_one_joins(run, cluster, expected_mse):
    process = run("--cluster", cluster.client.scheduler.address)
    until(lambda: len(encoders()) >= 15)
    for worker in cluster.workers:
        worker.kill()
    assert any("Waiting for a worker to join the cluster." in line for line in process.stderr)
    cluster.start_worker()
    assert finished(process)["metrics"]["mse"]["value"] == expected_mse


@pytest.mark.slow
def test_a_worker_that_lacks_a_plugin_says_so(cluster, files, monkeypatch, tmp_path):
    info = tmp_path / "site/here_only-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: here-only\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[personbench]\nslow = here_only\n")
    (info.parent / "here_only.py").write_text(
        PLUGIN.read_text().replace("shards.FIRST_SHARD_BYTES, shards.SHARD_SECONDS", "_")
    )
    monkeypatch.syspath_prepend(info.parent)
    message = refusal(
        "run", *files, "--outcome", "score", "--encoder", "slow", "--cluster", cluster.client.scheduler.address
    )
    assert "The worker tcp://127.0.0.1" in message
    assert "lacks the plugin that provides the encoder 'slow'" in message


@pytest.mark.slow
def test_local_workers_give_the_same_result(run, expected_mse):
    assert finished(run("--workers", "2"))["metrics"]["mse"]["value"] == expected_mse
    assert len(set(encoders())) == 2


@pytest.mark.slow
def test_ctrl_c_stops_local_workers_without_a_traceback(run):
    process = run(
        "--workers", "1", start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    until(lambda: len(encoders()) >= 5)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 130


def test_workers_get_the_cores_that_are_allotted(monkeypatch):
    monkeypatch.setattr("harness.features.local_cluster.cpu_count", lambda: 6)
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    assert allotted_cores() == 6
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert allotted_cores() == 4


@pytest.mark.parametrize(("omp", "mkl", "expected"), [("2", "1", [2]), ("2", "4", []), ("1", "1", []), ("", "1", [])])
def test_a_worker_uses_the_threads_that_were_asked_for_where_dask_would_leave_it_one(monkeypatch, omp, mkl, expected):
    calls = []
    monkeypatch.setattr("torch.set_num_threads", calls.append)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    monkeypatch.setenv("MKL_NUM_THREADS", mkl)
    _use_the_threads_asked_for()
    assert calls == expected


def test_shards_that_are_written_in_the_background_are_all_stored_or_their_error_raised(tables, tiny, monkeypatch):
    monkeypatch.setattr("harness.features.encoding.SLOW_TO_WRITE_BYTES", 0)
    monkeypatch.setattr("harness.features.shards.MAX_SHARD_FEATURE_BYTES", 3000)
    given = {"messages": tables[0], "outcomes": tables[1], "outcome": "score", "encoder": tiny}
    assert [harness.run(**given).record.encoded for _ in range(2)] == [60, 0]
    monkeypatch.setattr("harness.features.store.EncoderStore.write", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        harness.run(**given, options={"encoder.pooling": "messages"})
