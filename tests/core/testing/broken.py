"""A plugin file. Each plugin is a kind, its one function, and what `bench plugin check` must say of it."""

import numpy as np

import harness

SHAPE = "shape and finite values: .*"
NOT_PROBABILITIES = "must give probabilities that sum to 1"


def letters(text):
    return [np.bincount([ord(letter) % 16 for letter in text], minlength=16)]


def logits(units):
    return np.column_stack([units.words, -1.0 * units.words]) / 20


def noting(note):
    return harness.Findings(notes=[note])


def p_value(p, holm_p):
    return lambda frames: harness.Findings(differences={"second": harness.Difference(p=p, holm_p=holm_p)})


def study_of_ids(run):
    return noting(", ".join(run(head="mean").predictions["id"]))


PLUGINS = {
    "encoder-raises": ("encoder", lambda units: 1 / 0, SHAPE + "ZeroDivisionError"),
    "encoder-raises-on-two": (
        "encoder",
        lambda units: [letters("".join(unit)) for unit in units] if len(units) in (1, 4) else 1 / 0,
        "reads the text",
    ),
    "encoder-none": ("encoder", lambda units: None, SHAPE + "returned None"),
    "encoder-words": ("encoder", lambda units: [[unit[:1]] for unit in units], SHAPE + "list that is not an array"),
    "encoder-nan": ("encoder", lambda units: np.full((len(units), 1, 2), np.nan), SHAPE + "gave NaN"),
    "encoder-overflows": ("encoder", lambda units: np.full((len(units), 1, 2), 1e60), SHAPE + "too large"),
    "zeros": ("encoder", lambda units: np.zeros((len(units), 1, 2)), "reads the text: .*all zeros"),
    "constant": ("encoder", lambda units: np.ones((len(units), 1, 2)), "reads the text: .*same vector"),
    "first-only": ("encoder", lambda units: [letters(unit[0]) for unit in units], "reads every message: .*first"),
    "last-only": ("encoder", lambda units: [letters(unit[-1]) for unit in units], "reads every message: .*last"),
    "hashing": ("encoder", lambda units: [[[hash("".join(unit)) % 997]] for unit in units], "a new process: .*hash"),
    "head-raises": ("regression", lambda units: 1 / 0, SHAPE + "ZeroDivisionError"),
    "head-nan": ("regression", lambda units: np.full(len(units), np.nan), SHAPE + "gave NaN"),
    "column": ("regression", lambda units: np.ones((len(units), 1)), SHAPE + r"shape \[24, 1\], not \[24\]"),
    "row-number": ("regression", lambda units: np.arange(len(units)), "batching"),
    "peeking": ("regression", lambda units: units.words - units.words.mean(), "batching"),
    "head-hashing": ("regression", lambda units: [hash(texts[0]) % 997 for texts in units.texts()], "a new process"),
    "class-names": ("classification", lambda units: ["high"] * len(units), SHAPE + "not an array of numbers"),
    "logits": ("classification", logits, SHAPE + NOT_PROBABILITIES),
    "logits-for-classes": ("scores-or-classes", logits, "probabilities: .*" + NOT_PROBABILITIES),
    "log-probabilities": (
        "classification",
        lambda units: np.log(np.full((len(units), 2), 0.5)),
        SHAPE + NOT_PROBABILITIES,
    ),
    "bare-layers": ("strategy", lambda depth: (depth,), SHAPE + "returned tuple, not a Selection"),
    "too-deep": ("strategy", lambda depth: harness.Selection((depth + 1,)), SHAPE + "layers 0 to 4"),
    "analysis-raises": ("analysis", lambda run: 1 / 0, SHAPE + "ZeroDivisionError"),
    "analysis-none": ("analysis", lambda run: None, SHAPE + "NoneType, not Findings"),
    "second-mse": (
        "analysis",
        lambda run: harness.Findings(metrics={"mse": harness.Metric(label="MSE", value=0.1)}),
        SHAPE + "metric called 'mse'",
    ),
    "names-an-id": ("analysis", lambda run: noting(f"Worst: {run.units.ids[50]}."), "privacy: .*id"),
    "quotes-a-text": ("analysis", lambda run: noting(next(run.units.texts())[0][:20]), "privacy: .*text"),
    "impossible-p": ("comparison", p_value(1.5, 1.5), "p-values: p is 1.5"),
    "always-differs": ("comparison", p_value(0.001, 0.001), "p-values: a run differs from itself"),
    "compares-ids": ("comparison", lambda frames: noting(frames["first"]["id"][0]), "privacy: .*id"),
    "unsteady": ("comparison", lambda frames: noting(str(np.random.default_rng().random())), "determinism"),
    "idle": ("study", lambda run: harness.Findings(), "findings: .*made no run"),
    "gives-a-result": ("study", lambda run: run(head="mean"), "findings: .*returned Result, not Findings"),
    "lists-ids": ("study", study_of_ids, "privacy: .*id"),
}
UNUSUAL = {
    "maximum": (
        "encoder",
        lambda units: [np.max([letters(text) for text in unit], axis=0) for unit in units],
        "ok    reads every message",
    ),
    "counts-messages": ("encoder", lambda units: [[[len(unit)]] for unit in units], "ok    reads the text"),
    "for-scores-unsaid": ("head", lambda units: units.words, "warn  probabilities"),
    "notes-only": ("comparison", lambda frames: noting("All alike."), "warn  p-values"),
    "needs-sources": ("study", lambda run: run(head="logistic"), "warn  findings"),
}


def cards(*kinds):
    for name, (kind, function, _) in (PLUGINS | UNUSUAL).items():
        if kind in kinds:
            needs = [kind] if kind in ("regression", "classification", "comparison") else []
            yield harness.Plugin(name, "", class_of(kind, function), needs=needs)


def class_of(kind, function):
    def fit(self, training):
        # A head for both kinds of outcome is sound for scores, and calls its function only for classes.
        predict = (lambda units: units.words) if kind == "scores-or-classes" and not training.classes else function
        return type("Model", (harness.Model,), {"predict": staticmethod(predict)})()

    base, methods = {
        "encoder": (harness.Encoder, {"encode": lambda self, units: function(units)}),
        "strategy": (harness.Strategy, {"choose": lambda self, depth, scorer: function(depth)}),
        "analysis": (harness.Analysis, {"analyse": lambda self, run: function(run)}),
        "comparison": (harness.Comparison, {"compare": lambda self, frames: function(frames)}),
        "study": (harness.Study, {"conduct": lambda self, run, compare, encoders: function(run)}),
    }.get(kind, (harness.Head, {"fit": fit}))
    return type("Broken", (base,), {"__module__": __name__, **methods})


@harness.hookimpl
def register_encoders():
    return cards("encoder")


@harness.hookimpl
def register_strategies():
    return cards("strategy")


@harness.hookimpl
def register_heads():
    return cards("head", "scores-or-classes", "regression", "classification")


@harness.hookimpl
def register_analyses():
    return cards("analysis", "comparison")


@harness.hookimpl
def register_studies():
    return cards("study")
