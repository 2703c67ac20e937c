"""What an annotated corpus holds, by class, source and part of the split."""

import numpy as np
import pandas as pd

from harness import Analysis, Findings, Options, Run, Table


class SourceSummary(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        fold = run.folds[0]
        units = pd.DataFrame({"y": run.y, "source": run.units.sources, "words": run.units.words})
        named = {"training": fold.train, "validation": fold.validation, "test": fold.test}
        parts = {part: units.iloc[rows] for part, rows in named.items() if len(rows)}
        sources = np.unique(units["source"])
        note = " Of the first outer fold." if len(run.folds) > 1 else ""
        by_class = [(name, [own[own["y"] == code] for own in parts.values()]) for code, name in enumerate(run.classes)]
        counts = Table(
            name="class_counts",
            title="Units by class and source",
            columns={"class": ""} | {f"{part} {source}": "" for part in parts for source in sources},
            rows=[
                [name, *((own["source"] == source).sum() for own in members for source in sources)]
                for name, members in by_class
            ],
            note=f"Who labelled each part of the split. Ideally the sources have a like mix of classes.{note}",
        )
        words = Table(
            name="word_counts",
            title="Words in a unit",
            columns={"class": ""} | {f"{part} {figure}": ".1f" for part in parts for figure in ("mean", "SD")},
            rows=[
                [name, *(figure for own in members for figure in (own["words"].mean(), own["words"].std()))]
                for name, members in by_class
            ],
            note="The mean length and its standard deviation. Ideally a class is alike in every part of the "
            f"split.{note}",
        )
        return Findings(tables=[counts, words])
