"""A plugin file: stand-ins for services that repeat their address wherever they can. They connect to nothing."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from pydantic import HttpUrl

import harness
from harness_tasks.corpora import sample

LOG_VARIABLE = "ADDRESSES_USED"
"""The environment variable that names a file, to which each address is added when it is used."""


class Options(harness.Options):
    url: str
    mirrors: tuple[HttpUrl, ...] = ()
    proxy: harness.Incidental[str] = ""
    fail: harness.Incidental[bool] = False


class Service(harness.MessageEncoder):
    def embed(self, texts):
        url = self.options.url
        with Path(os.environ[LOG_VARIABLE]).open("a") as file:
            file.write(f"{url}\n")
        self.context.warn(f"{url} is slow.")
        if self.options.fail:
            parts = urlsplit(url)
            raise ConnectionError(f"{url!r} refused {parts.username} with {parts.password}: {parts.path}?{parts.query}")
        return [[text.count("tired"), text.count("glad")] for text in texts]

    def describe(self):
        return {"endpoint": self.options.url, "revision": self.options.url}


class Constant(harness.Model):
    def __init__(self, mean, url):
        self.mean, self.url = mean, url

    def predict(self, units):
        return np.full(len(units), self.mean)

    def summary(self):
        return {"trained_at": self.url}

    def save(self):
        return {"mean": self.mean}


class Remote(harness.Head):
    def fit(self, training):
        return Constant(float(np.mean(training.y)), self.options.url)

    def restore(self, saved):
        return Constant(saved["mean"], self.options.url)


class OwnFingerprint(Service):
    def fingerprint(self):
        return {"endpoint": self.options.url}


class Echo(harness.Analysis):
    def analyse(self, run):
        table = harness.Table(name="echo", title="", columns={"service": ""}, rows=[[self.options.url]])
        return harness.Findings(tables=[table], notes=[f"Asked {self.options.url}."])


def load(card):
    """Give synthetic people, and log the address that they are said to come from."""
    Path(os.environ[LOG_VARIABLE]).write_text(card.options["url"])
    return sample.load(card.model_copy(update={"options": {"people": 60}}))


@harness.hookimpl
def register_analyses():
    yield harness.Plugin("echo", "", Echo, options=Options)


@harness.hookimpl
def register_encoders():
    yield harness.Plugin("own-fingerprint", "", OwnFingerprint, options=Options)
    yield harness.Plugin(
        "service",
        "",
        Service,
        options=Options,
        claims=("https://.*", "url"),
        methods=lambda options: f"Texts were sent to {options.url}.",
    )


@harness.hookimpl
def register_heads():
    yield harness.Plugin("remote", "", Remote, options=Options, needs=["encoder", "layers"], provides=["saving"])
