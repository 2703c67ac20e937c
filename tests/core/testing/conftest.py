import pytest


@pytest.fixture
def real_processes():
    """A quick test asks for this if the conformance checks must really start new processes."""


@pytest.fixture(autouse=True)
def no_new_processes(request, monkeypatch):
    """Each new process takes seconds to import its libraries, so quick tests do that work in this process."""
    if not (request.node.get_closest_marker("slow") or "real_processes" in request.fixturenames):
        monkeypatch.setattr("harness.testing.processes._in_new_process", lambda compute, seed: compute())
