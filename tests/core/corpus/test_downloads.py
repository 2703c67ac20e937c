"""A corpus is downloaded once and checked by its hash. Every server here is a local stand-in."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from harness import UserError, download
from support import serving

CONTENT = b"id,text\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """Record the waits between attempts, in place of waiting."""
    seconds = []
    monkeypatch.setenv("BENCH_DATA_DIR", "data")
    monkeypatch.setattr("time.sleep", seconds.append)
    return seconds


@pytest.fixture
def publisher(tmp_path):
    Path("a file.csv").write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_corpus_is_downloaded_once(publisher):
    assert download("toy", f"{publisher}/a%20file.csv", SHA256) == Path("data/toy/a file.csv")
    Path("a file.csv").unlink()
    assert download("toy", f"{publisher}/a%20file.csv", SHA256).read_bytes() == CONTENT


def test_a_file_without_a_hash_is_downloaded_once_too(publisher):
    assert download("toy", f"{publisher}/a%20file.csv", None).read_bytes() == CONTENT
    Path("a file.csv").unlink()
    assert download("toy", f"{publisher}/a%20file.csv", None).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("name", "sha256", "cause"), [("absent.csv", SHA256, "answered 404"), ("a%20file.csv", "0" * 64, "SHA-256 differs")]
)
def test_a_failed_download_says_why_and_what_to_put_where(publisher, name, sha256, cause):
    advice = rf"Fetch {publisher}/{name} and save it as data.toy.*--data sample"
    with pytest.raises(UserError, match=rf"(?s){cause}.*{advice}"):
        download("toy", f"{publisher}/{name}", sha256)
    assert not list(Path("data/toy").iterdir())


def test_an_altered_file_is_refused_and_left_alone(publisher):
    path = download("toy", f"{publisher}/a%20file.csv", SHA256)
    path.write_text("edited")
    with pytest.raises(UserError, match="SHA-256 differs"):
        download("toy", f"{publisher}/a%20file.csv", SHA256)
    assert path.read_text() == "edited"


def test_a_busy_server_is_asked_again_but_not_for_ever(waits):
    answers = iter([(429, {"Retry-After": "86400"}), (503, {}), (200, {}), *[(503, {})] * 6])
    with serving(lambda request: (*next(answers), 7)) as address:
        assert download("toy", f"{address}/a.csv", hashlib.sha256(b"7").hexdigest()).read_bytes() == b"7"
        assert waits == [1, 2]
        with pytest.raises(UserError, match="answered 503"):
            download("toy", f"{address}/b.csv", SHA256)
    assert next(answers, None) is None
