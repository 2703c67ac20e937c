"""Writes citations for running text, for a list of references, and as BibTeX."""

import unicodedata
from collections.abc import Iterable

from ..api.citations import Citation
from ..base.names import PACKAGE, slug
from .latex import latex_text
from .sentences import join_with_and


def software(version: str, year: int) -> Citation:
    """Return the citation of this version of the harness itself."""
    title = f"{PACKAGE}: a benchmarking harness for human-level NLP"
    return Citation(f"{{The {PACKAGE} developers}}", year, title, f"Software, version {version}")


def _authors(citation: Citation) -> list[str]:
    """Split BibTeX's "Surname, Given and Surname, Given" into a list of authors."""
    return [name.strip("{}") for name in citation.authors.split(" and ")]


def in_text(citation: Citation) -> str:
    """Cite a work as in "Smith et al., 2020"."""
    names = [name.partition(",")[0] for name in _authors(citation)]
    who = f"{names[0]} et al." if len(names) > 2 or "others" in names else " & ".join(names)
    return f"{who}, {citation.year or 'n.d.'}"


def in_full(citation: Citation) -> str:
    """Write a work's full reference, without its URL."""
    names = [" ".join(reversed(name.split(", "))) for name in _authors(citation)]
    parts = [f"{join_with_and(names)} ({citation.year or 'n.d.'})", citation.title, citation.venue]
    return ". ".join(filter(None, parts)) + "."


def _key(citation: Citation) -> str:
    """Make a BibTeX key in ASCII from the first author's surname, the year and the title's first word."""
    surname = _authors(citation)[0].partition(",")[0].split()[-1]
    key = f"{surname}{citation.year or ''}{citation.title.split()[0]}"
    return slug(unicodedata.normalize("NFKD", key).encode("ascii", "ignore").decode()).lower()


def bibtex(citations: Iterable[Citation]) -> str:
    """Write a BibTeX entry for each distinct citation."""
    entries = []
    for citation in dict.fromkeys(citations):
        fields = {
            "author": citation.authors,
            "title": f"{{{latex_text(citation.title)}}}",
            "year": citation.year,
            "howpublished": latex_text(citation.venue),
            "url": citation.url,
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        entries.append(f"@misc{{{_key(citation)},\n{lines}}}\n")
    return "\n".join(entries)
