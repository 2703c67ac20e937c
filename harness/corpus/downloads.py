"""Open corpora come from their publishers, once, and are checked by hash."""

import logging
from pathlib import Path
from urllib.parse import unquote

import pooch

from ..base.errors import UserError
from ..base.files import data_folder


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
        pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:
        cause = "its SHA-256 differs" if "SHA256" in str(error) else type(error).__name__
        raise UserError(
            f"Could not download the {corpus} corpus ({cause}). Fetch {url} and save it as {path}\n"
            "--data sample runs without it, on synthetic data."
        ) from error
    return path
