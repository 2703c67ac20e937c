import gc
import os
import socket
from functools import cache
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from harness import Context
from support import make_tables, tiny_model, tiny_sentence_model

# Test processes that run side by side would only fight over the cores.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
if "BENCH_DATA_DIR" in os.environ:
    os.environ["BENCH_DATA_DIR"] = str(Path(os.environ["BENCH_DATA_DIR"]).resolve())


def pytest_runtest_setup(item):
    # The libraries hold millions of objects, which each full garbage collection would otherwise visit again.
    gc.collect()
    gc.freeze()
    if item.get_closest_marker("cuda") and not Context().device.startswith("cuda"):
        pytest.skip("there is no GPU")


@pytest.fixture(autouse=True)
def temporary_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "store"))
    monkeypatch.delenv("BENCH_DISABLE_PLUGINS", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def offline_unless_slow(request, monkeypatch):
    """Fail a quick test that looks up any host but this machine, or that could find the real corpora."""
    if request.node.get_closest_marker("slow"):
        return
    monkeypatch.delenv("BENCH_DATA_DIR", raising=False)
    look_up = socket.getaddrinfo

    def look_up_this_machine_only(host, *arguments, **keywords):
        if host not in (None, "localhost", "127.0.0.1", "::1"):
            pytest.fail(f"A quick test reached for {host}. Use a stand-in server, or mark the test as slow.")
        return look_up(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", look_up_this_machine_only)


@pytest.fixture
def real_processes():
    """A quick test asks for this if the conformance checks must really start new processes."""


@pytest.fixture(autouse=True)
def no_new_processes(request, monkeypatch):
    """Each new process takes seconds to import its libraries, so quick tests do that work in this process."""
    if not (request.node.get_closest_marker("slow") or "real_processes" in request.fixturenames):
        monkeypatch.setattr("harness.testing.processes._in_new_process", lambda compute, seed: compute())


@pytest.fixture
def two_streams():
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    assert torch.get_num_threads() == 2
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return cache(lambda architecture: tiny_model(tmp_path_factory.mktemp(architecture), architecture))


@pytest.fixture
def tiny(models):
    return models("roberta")


@pytest.fixture(scope="session")
def sentence_model(models, tmp_path_factory):
    return tiny_sentence_model(tmp_path_factory.mktemp("sentence"), models("bert"))


@pytest.fixture
def tables():
    return make_tables()


@pytest.fixture
def files(tables):
    """The flags that name those tables, saved as clean CSV."""
    for frame, name in zip(tables, ("messages.csv", "outcomes.csv"), strict=True):
        frame.to_csv(name, index=False)
    return ["--messages", "messages.csv", "--outcomes", "outcomes.csv"]
