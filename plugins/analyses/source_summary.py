"""The `source-summary` analysis, which describes a corpus whose labels come from several sources.

A source is whoever gave a label, such as experts or a crowd.
"""

import pandas as pd

from harness import Analysis, Findings, Options, Run, Table


class SourceSummary(Analysis[Options]):
    """Count the units and their words, by class, source and part of the split."""

    def analyse(self, run: Run) -> Findings:
        """Return a table of counts and a table of lengths. Under cross-validation, they describe the first fold."""
        fold = run.folds[0]
        units = pd.DataFrame({"class": run.y, "source": run.units.sources, "words": run.units.words})
        split = {"training": fold.train, "validation": fold.validation, "test": fold.test}
        parts = {name: units.iloc[rows] for name, rows in split.items() if len(rows)}
        sources = sorted(set(units["source"]))
        scope = " Of the first outer fold." if len(run.folds) > 1 else ""
        # For each class, this holds a frame of its units in each part of the split.
        by_class = {
            name: [part[part["class"] == number] for part in parts.values()] for number, name in enumerate(run.classes)
        }
        counts = Table(
            name="class_counts",
            title="Units by class and source",
            columns={"class": ""} | {f"{part} {source}": "" for part in parts for source in sources},
            rows=[
                [name, *((frame["source"] == source).sum() for frame in frames for source in sources)]
                for name, frames in by_class.items()
            ],
            note=f"Who labelled each part of the split. Ideally the sources have a like mix of classes.{scope}",
        )
        lengths = Table(
            name="word_counts",
            title="Words in a unit",
            columns={"class": ""} | {f"{part} {statistic}": ".1f" for part in parts for statistic in ("mean", "SD")},
            rows=[
                [name, *(value for frame in frames for value in (frame["words"].mean(), frame["words"].std()))]
                for name, frames in by_class.items()
            ],
            note="The mean length and its standard deviation. Ideally a class is alike in every part of the "
            f"split.{scope}",
        )
        return Findings(tables=[counts, lengths])
