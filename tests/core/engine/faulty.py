"""A plugin file: analyses that go wrong in each way, and an encoder that logs when it is built."""

from pathlib import Path

import numpy as np

import harness


def giving(**metrics):
    return harness.Findings(metrics={name: harness.Metric(label=name, value=value) for name, value in metrics.items()})


def vandal(run):
    run.predictions["predicted"] = 0.0
    run.y[:] = 0
    return harness.Findings()


def witness(run):
    stored = harness.Result.load("run")
    return giving(rows_on_disk=len(stored.predictions), mse_on_disk=stored.metrics["mse"].value)


def interrupted(run):
    if not Path("go-on").exists():
        raise KeyboardInterrupt
    return giving(went_on=1)


ANALYSES = {
    "raises": lambda run: np.ones(3).reshape(2),
    "refuses": lambda run: run.units.covariate("height"),
    "nothing": lambda run: None,
    "bare-number": lambda run: harness.Findings(metrics={"mine": 0.5}),
    "second-mse": lambda run: giving(mse=0.1),
    "second-gain": lambda run: giving(gain=0.1),
    "second-r-pooled": lambda run: giving(r_pooled=7),
    "vandal": vandal,
    "witness": witness,
    "interrupted": interrupted,
}


class Logged(harness.Encoder):
    def __init__(self, options, context):
        super().__init__(options, context)
        Path("built").touch()

    def encode(self, units):
        return np.array([[np.bincount(list(" ".join(unit).encode()), minlength=128)] for unit in units])


@harness.hookimpl
def register_analyses():
    for name, analyse in ANALYSES.items():
        analysis = type("Analysis", (harness.Analysis,), {"analyse": staticmethod(analyse)})
        yield harness.Plugin(name, "", analysis, default=name == "witness" and Path("witness").exists())


@harness.hookimpl
def register_encoders():
    yield harness.Plugin("logged", "", Logged)
