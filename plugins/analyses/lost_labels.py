"""Finds the labels that a comparison of sources would miss, because of how the run's own labels were made.

A run leaves out the units whose pooled ratings are tied.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from harness import Run

# Sources are not compared if the run left out more than this share of the units on which their labels differ.
MOST_DISAGREEMENTS_LOST = 0.5


@dataclass(frozen=True)
class Disagreements:
    """The rated units on which some sources' labels differ.

    Attributes:
        sources: The sources' names.
        tied: How many of those units a tie kept out of the run.
        total: How many there are in all.
    """

    sources: Sequence[str]
    tied: int = 0
    total: int = 0

    @property
    def obstacle(self) -> str:
        """Why the sources cannot be compared, as a clause. It is empty if they can."""
        if self.tied <= MOST_DISAGREEMENTS_LOST * self.total:
            return ""
        return (
            f"the run left out {self._lost}, since their ratings are tied when pooled. To keep them, take the run's "
            f"labels from one source, as with --set corpus.only_source={self.sources[0]}"
        )

    @property
    def notes(self) -> list[str]:
        """A sentence on what a comparison of the sources lacks, if it lacks any of these units."""
        note = f"Tied ratings made the run leave out {self._lost}, so the sources look more alike than they are."
        return [note] if self.tied else []

    @property
    def _lost(self) -> str:
        return f"{self.tied:,} of the {self.total:,} cases in which {' and '.join(self.sources)} labels differ"


def disagreements(run: Run, sources: Sequence[str]) -> Disagreements:
    """Count the rated units on which these sources' labels differ."""
    if run.ratings is None:
        return Disagreements(sources)
    by_unit = run.ratings[run.ratings["source"].isin(sources)].groupby(["unit", "source"])["source_label"].first()
    labels = by_unit.unstack().dropna()
    differing = labels.index[labels.nunique(axis=1) > 1]
    return Disagreements(sources, int((differing >= len(run.units)).sum()), len(differing))
