"""What reducing a saved model costs in held-out scores, and how many training labels can be read back from it."""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import lsq_linear

import harness
from harness.engine.job import Job
from harness.planning.plan import make_plan
from harness.planning.request import Request
from harness.planning.runtime import Runtime
from harness.results.model import StoredModel
from harness.saved_models.scoring import restore_predictor
from harness_plugins.heads.open_ridge.features import WordReader

ENCODER = {"encoder": "intfloat/e5-small-v2", "layers": "7,8,9,10,11,12", "options": {"encoder.prefix": "query: "}}
# A label counts as read back if the guess is within this many SDs of it.
HIT_WITHIN = 0.02
RARE_SHARE = 0.03


def job_for(arguments):
    return Job(make_plan(Request.of(**arguments), Runtime.quiet()))


def features_and_slopes(model, units):
    """Return what the holder of a model and its training texts knows: `[unit, feature]` and `[feature, output]`."""
    if hasattr(model, "scaling"):
        return model.scaled_features(units), model.slopes
    reader = WordReader([], model.context)
    counts = model.weighting.vocabulary.count(reader.read(units)[0], reader.tokeniser, model.context)
    return model.weighting.tf_idf(counts), model.slopes["ngrams"]


def unit_weights(x, slopes):
    """Write the slopes as a weighted sum of the training units' features. In exact ridge, a weight is a residual."""
    kernel = (x @ x.T).toarray() if sparse.issparse(x) else x @ x.T
    weights = np.linalg.lstsq(kernel, x @ slopes, rcond=1e-12)[0]
    return weights - weights.mean(axis=0)


def recovered_scores(model, alpha, units):
    """Solve ridge's equations for the training scores."""
    return model.predict(units) + alpha * unit_weights(*features_and_slopes(model, units)).ravel()


def save_both_forms(arguments, folder):
    """Yield the record and the model of the exact form and then of the reduced one, with its training units and y."""
    job = job_for(arguments)
    dataset = job.plan.dataset
    for form in ("exact", "reduced"):
        options = arguments.get("options", {}) | {f"{arguments['head']}.save": form}
        harness.run(**arguments | {"options": options}, save_model=folder / form)
        saved = StoredModel.load(folder / form)
        rows = (dataset.folds[0] if saved.record.test_set_held_out else dataset.everyone).train
        yield saved.record, restore_predictor(saved, job.fitter.head).model, job.units.take(rows), dataset.y[rows]


def measure_scores(arguments, folder):
    cells = []
    for record, model, units, y in save_both_forms(arguments, folder):
        guess = recovered_scores(model, record.summary["alpha"], units)
        hits = np.mean(abs(guess - y) < HIT_WITHIN * y.std())
        cells.append(
            f"r {record.metrics['r'].value:.3f}, {hits:.1%} read back, guess r {np.corrcoef(guess, y)[0, 1]:.2f}"
        )
    return " -> ".join(cells)


def measure_classes(arguments, folder):
    cells = []
    for record, model, units, y in save_both_forms(arguments, folder):
        x, slopes = features_and_slopes(model, units)
        guess = unit_weights(x, slopes[:, 1] - slopes[:, 0]) > 0
        # Open-Ridge's calibration may flip the sign, and whoever guesses can try both.
        solved = max(np.mean(guess == y), np.mean(guess != y))
        predicted = np.mean(model.predict(units).argmax(axis=1) == y)
        scores = ", ".join(f"{name} {record.metrics[name].value:.3f}" for name in ("macro_f1", "auc"))
        cells.append(f"{scores}, {solved:.0%} of classes solved for, {predicted:.0%} predicted")
    return " -> ".join(cells)


def measure_rare_class(arguments, folder):
    """Search for the members of a rare class, who are scored 1 among 0s. Few such labels fit the saved sums.

    For comparison, count the members among the same number of people whom held-out predictions rank highest.
    """
    (exact, *_), (record, model, units, y) = save_both_forms(arguments, folder)
    x = model.scaled_features(units)
    members, guess = int(y.sum()), recovered_scores(model, record.summary["alpha"], units)
    basis = np.linalg.svd(x, full_matrices=False)[0]
    kept = np.flatnonzero(abs(basis.T @ (guess - guess.mean())) > 1e-6).max() + 1
    sums = np.column_stack([basis[:, :kept], np.ones(len(y))]).T
    searched = lsq_linear(sums, sums @ guess, bounds=(0, 1)).x
    held_out = harness.run(**arguments).predictions["predicted"].to_numpy()
    found, by_others = (int(y[np.argsort(-scores)[:members]].sum()) for scores in (searched, held_out))
    r = f"r {exact.metrics['r'].value:.3f} -> {record.metrics['r'].value:.3f}"
    return f"{r}, {found} of {members} members found, and {by_others} by held-out predictions"


def table_of(task):
    """Return a task's messages, with its score cut at the median as `half`, and its highest few marked as `rare`."""
    job = job_for({"task": task, "head": "mean"})
    y = job.plan.dataset.y
    rare = np.argsort(np.argsort(-y, kind="stable")) < RARE_SHARE * len(y)
    columns = {"half": np.where(y > np.median(y), "upper", "lower"), "rare": rare.astype(float)}
    return pd.DataFrame({"user_id": job.units.ids, "message": list(job.units.texts()), **columns}).explode("message")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=["ddep", "party", "age"])
    parser.add_argument("--rows", nargs="+", help="Only these rows, such as ridge and open-ridge.")
    given = parser.parse_args()
    logging.getLogger("harness").setLevel(logging.ERROR)
    for task in given.tasks:
        table = table_of(task)
        rows = {
            "ridge": (measure_scores, {"task": task, "head": "ridge", **ENCODER}),
            "open-ridge": (measure_scores, {"task": task, "head": "open-ridge"}),
            "logistic": (measure_classes, {"messages": table, "outcome": "half", "head": "logistic", **ENCODER}),
            "open-ridge-classes": (measure_classes, {"messages": table, "outcome": "half", "head": "open-ridge"}),
            "rare-class": (measure_rare_class, {"messages": table, "outcome": "rare", "head": "ridge", **ENCODER}),
        }
        for name in given.rows or rows:
            measure, arguments = rows[name]
            with tempfile.TemporaryDirectory() as folder:
                print(task, name, measure(arguments, Path(folder)), sep=": ", flush=True)


if __name__ == "__main__":
    main()
