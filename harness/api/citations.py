"""Describes a work that a methods paragraph or a leaderboard cites."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Citation:
    """A work to cite for a plugin or a corpus. Methods paragraphs and leaderboards list it.

    Attributes:
        authors: The authors as in BibTeX: "Last, First and Last, First".
        year: The year of publication, if it is known.
        title: The work's title.
        venue: The journal or conference.
        url: The address at which the work can be found.
    """

    authors: str
    year: int | None
    title: str
    venue: str = ""
    url: str = ""
