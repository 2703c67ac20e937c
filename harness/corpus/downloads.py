"""Downloads the files of open corpora from their publishers, once, and checks each against its hash."""

import logging
from pathlib import Path
from urllib.parse import unquote

import pooch

from ..api.context import log
from ..base.errors import UserError
from ..base.files import data_folder
from ..base.withheld_addresses import with_hashed_addresses

# After any failure, pooch waits for 1, 2, 3... seconds and tries again.
RETRIES = 5
TIMEOUT_SECONDS = 60
CHUNK_BYTES = 1 << 20


def download(corpus: str, url: str, sha256: str | None) -> Path:
    """Download a file of a corpus, unless it is already on this machine.

    The file is kept as `<corpus>/<file name>` under `BENCH_DATA_DIR`, which is by default in the user's cache.
    A download is tried up to six times.

    Args:
        corpus: The name of the corpus, which is also the name of its folder.
        url: The file's HTTP or HTTPS address. Its last part is the file's name.
        sha256: The SHA-256 hash that the file must have, in lower-case hexadecimal. Pass None only for an
            archive whose bytes are not stable, and then check its contents yourself.

    Returns:
        The path of the file.

    Raises:
        UserError: The download failed, or the file has another hash. A file that was already there is left alone.
    """
    path = data_folder() / corpus / unquote(with_hashed_addresses(url).rpartition("/")[2])
    if path.exists():
        if sha256 is not None and pooch.file_hash(str(path)) != sha256:
            raise UserError(f"{path} is not the publisher's file: its SHA-256 differs. Replace it with {url}")
        return path
    log.info("Downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    fetcher = pooch.Pooch(
        path.parent, base_url="", registry={path.name: sha256}, urls={path.name: url}, retry_if_failed=RETRIES
    )
    try:
        fetcher.fetch(path.name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=CHUNK_BYTES))
    except (OSError, ValueError) as error:
        cause = "its SHA-256 differs" if "SHA256" in str(error) else type(error).__name__
        # Only an HTTP error carries the server's response.
        if (response := getattr(error, "response", None)) is not None:
            cause = f"the server answered {response.status_code}"
        raise UserError(
            f"Could not download the {corpus} corpus ({cause}). Fetch {url} and save it as {path}\n"
            "--data sample runs without it, on synthetic data."
        ) from error
    return path
