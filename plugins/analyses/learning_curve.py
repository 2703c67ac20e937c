"""The `learning-curve` analysis, which shows whether more training people would help."""

import numpy as np

from harness import Analysis, Figure, Findings, Fit, Fold, Inference, Options, Run, Series, Table, deal

from .regression import correlation, mse, with_predictions

# The curve has a point at each of these shares of the training people, unless that is fewer than FEWEST_PEOPLE.
SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
FEWEST_PEOPLE = 20


class LearningCurve(Analysis[Options]):
    """Train the whole method again on nested subsets of the training people, and test it on the same people."""

    def analyse(self, run: Run) -> Findings:
        """Return the error at each size, as a table and a figure. The last size is that of the run itself."""
        full_size = round(float(np.mean([len(set(run.units.authors[fold.train])) for fold in run.folds])))
        sizes = [size for share in SHARES if (size := round(full_size * share)) >= FEWEST_PEOPLE]
        by_size = {}
        with self.context.progress("Learning curve", len(sizes)):
            for size in sizes:
                by_size[size] = with_predictions(
                    run, (run.refit(smaller_fold(fit, size)).predictions for fit in run.fits)
                )
                self.context.advance()
        by_size[full_size] = run.predictions
        inference = Inference.of(run.predictions)
        errors = {size: mse(frame, inference) for size, frame in by_size.items()}
        table = Table(
            name="learning_curve",
            title="Learning curve",
            columns={"training people": ""} | dict.fromkeys(("MSE", "low", "high"), "#.5g") | {"r": ".4f"},
            rows=[[size, *errors[size], correlation(frame, inference).value] for size, frame in by_size.items()],
            note="The error with fewer training people: a lower MSE and a higher r are better. One seeded draw of "
            "people for each size, with every choice made anew and the same test people. "
            "Low and high bound a 95% interval.",
        )
        values, low, high = np.transpose(list(errors.values()))
        figure = Figure(
            name=table.name,
            title=table.title,
            x_label="training people",
            y_label="MSE",
            series=[Series(label="MSE, with its 95% interval", x=list(by_size), y=values, low=low, high=high)],
            note="Lower is better. If the curve still falls at its right end, more people would help.",
        )
        return Findings(tables=[table], figures=[figure])


def smaller_fold(fit: Fit, people: int) -> Fold:
    """Return the fit's fold with only this many of its training people.

    People are taken from the inner folds in turn, so that no inner fold is left empty. The order is the same for any
    number of people, so a smaller subset lies within each larger one.
    """
    authors, inner = fit.training.units.authors.tolist(), fit.fold.inner
    # This ranks the authors by inner fold, and at random within each. The seed is negative so that it differs from the
    # split's seed, whose order already decided the folds.
    ranks = deal(authors, len(authors), seed=-1 - fit.training.seed, classes=inner.tolist())
    first_ranks = np.array([ranks[inner == fold].min() for fold in range(inner.max() + 1)])
    turns = (ranks - first_ranks[inner]) * len(first_ranks) + inner
    return fit.fold.keeping(np.isin(turns, np.unique(turns)[:people]))
