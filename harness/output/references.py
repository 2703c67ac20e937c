"""Citations as words, and as BibTeX."""

import unicodedata
from collections.abc import Iterable

from ..api.citations import Citation
from ..base.names import PACKAGE, slug
from .latex import latex_text
from .sentences import join_with_and


def software(version: str, year: int) -> Citation:
    title = f"{PACKAGE}: a benchmarking harness for human-level NLP"
    return Citation(f"{{The {PACKAGE} developers}}", year, title, f"Software, version {version}")


def _authors(citation: Citation) -> list[str]:
    return [name.strip("{}") for name in citation.authors.split(" and ")]


def in_text(citation: Citation) -> str:
    names = [name.partition(",")[0] for name in _authors(citation)]
    who = f"{names[0]} et al." if len(names) > 2 or "others" in names else " & ".join(names)
    return f"{who}, {citation.year or 'n.d.'}"


def in_full(citation: Citation) -> str:
    """Without its address."""
    names = [" ".join(reversed(name.split(", "))) for name in _authors(citation)]
    return (
        ". ".join(filter(None, [f"{join_with_and(names)} ({citation.year or 'n.d.'})", citation.title, citation.venue]))
        + "."
    )


def _key(citation: Citation) -> str:
    words = [_authors(citation)[0].partition(",")[0].split()[-1], str(citation.year or ""), citation.title.split()[0]]
    return slug(unicodedata.normalize("NFKD", "".join(words)).encode("ascii", "ignore").decode()).lower()


def bibtex(citations: Iterable[Citation]) -> str:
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
