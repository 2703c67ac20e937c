"""Open corpora come from their publishers, once, and are checked by hash."""

import logging
from pathlib import Path
from urllib.parse import unquote

import pooch
import requests
from urllib3 import Retry

from ..base.errors import UserError
from ..base.files import data_folder

BUSY = (408, 429, 500, 502, 503, 504)
ATTEMPTS = 6
LONGEST_WAIT = 60


class _Patient(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), LONGEST_WAIT)


def _fetch(url: str, target: str, _: object) -> None:
    """Waits for a busy server. Without a network there is nothing to wait for."""
    retry = _Patient(total=ATTEMPTS - 1, connect=1, backoff_factor=1, status_forcelist=BUSY, raise_on_status=False)
    with requests.Session() as session, Path(target).open("wb") as file:
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=retry))
        response = session.get(url, stream=True, timeout=LONGEST_WAIT)
        response.raise_for_status()
        file.writelines(response.iter_content(1 << 20))


def download(corpus: str, url: str, sha256: str) -> Path:
    """The file at `url`, kept as `<BENCH_DATA_DIR>/<corpus>/<file name>`."""
    path = data_folder() / corpus / unquote(url.rpartition("/")[2])
    if path.exists():
        if pooch.file_hash(str(path)) != sha256:
            raise UserError(f"{path} is not the publisher's file: its SHA-256 differs. Replace it with {url}")
        return path
    logging.getLogger("harness").info("Downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=path.parent, downloader=_fetch)
    except (OSError, ValueError) as error:
        cause = "its SHA-256 differs" if "SHA256" in str(error) else type(error).__name__
        if isinstance(error, requests.HTTPError) and error.response is not None:
            cause = f"the server answered {error.response.status_code}"
        raise UserError(
            f"Could not download the {corpus} corpus ({cause}). Fetch {url} and save it as {path}\n"
            "--data sample runs without it, on synthetic data."
        ) from error
    return path
