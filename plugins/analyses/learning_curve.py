"""Whether more people would help: the whole method again, on nested parts of the training people."""

import numpy as np

from harness import Analysis, Figure, Findings, Fit, Fold, Inference, Options, Run, Series, Table, deal

from .regression import correlation, mse, with_predictions

SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
FEWEST_PEOPLE = 20


class LearningCurve(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        people = round(float(np.mean([len(set(run.units.authors[fold.train])) for fold in run.folds])))
        sizes = [size for share in SHARES if (size := round(people * share)) >= FEWEST_PEOPLE]
        frames = {}
        with self.context.progress("Learning curve", len(sizes)):
            for size in sizes:
                frames[size] = with_predictions(run, (run.refit(_part(fit, size)).predictions for fit in run.fits))
                self.context.advance()
        frames[people], inference = run.predictions, Inference.of(run.predictions)
        errors = {size: list(mse(frame, inference).values()) for size, frame in frames.items()}
        table = Table(
            name="learning_curve",
            title="Learning curve",
            columns={"training people": ""} | dict.fromkeys(("MSE", "low", "high"), "#.5g") | {"r": ".4f"},
            rows=[[size, *errors[size], correlation(frame, inference)["value"]] for size, frame in frames.items()],
            note="The error with fewer training people: a lower MSE and a higher r are better. One seeded draw of "
            "people for each size, with every choice made anew and the same test people. "
            "Low and high bound a 95% interval.",
        )
        y, low, high = map(list, zip(*errors.values(), strict=True))
        series = [Series(label="MSE, with its 95% interval", x=list(frames), y=y, low=low, high=high)]
        figure = Figure(
            name=table.name,
            title=table.title,
            x_label="training people",
            y_label="MSE",
            series=series,
            note="Lower is better. If the curve still falls at its right end, more people would help.",
        )
        return Findings(tables=[table], figures=[figure])


def _part(fit: Fit, people: int) -> Fold:
    """Drawn evenly from the inner folds, so that none of them empties."""
    authors = fit.training.units.authors.tolist()
    # Not the split's own seed, whose order the folds were dealt in.
    seats = deal(authors, len(authors), seed=-1 - fit.training.seed, classes=fit.fold.inner.tolist())
    starts = np.array([seats[fit.fold.inner == fold].min() for fold in range(fit.fold.inner.max() + 1)])
    turns = (seats - starts[fit.fold.inner]) * len(starts) + fit.fold.inner
    return fit.fold.keeping(np.isin(turns, np.unique(turns)[:people]))
