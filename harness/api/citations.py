"""A work to cite, for methods paragraphs and leaderboards."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Citation:
    authors: str
    """As in BibTeX: `Last, First and Last, First`."""
    year: int | None
    title: str
    venue: str = ""
    url: str = ""
