"""A plugin file: a stand-in for a paid service, which logs each text that it is asked for, and fails on request."""

import os
from pathlib import Path

import numpy as np
from pydantic import SecretStr

import harness


def vector(text):
    return np.bincount([ord(letter) % 16 for letter in text], minlength=16)


class Options(harness.Options):
    api_key: SecretStr
    timeout: harness.Incidental[float] = 30
    scale: float = 1


class Service(harness.MessageEncoder):
    batch_size = 10

    def embed(self, texts):
        log, key = Path(os.environ["PAID_LOG"]), self.options.api_key.get_secret_value()
        quota = log.with_name("quota")
        if not key.startswith("sk-") or (
            quota.exists() and len(log.read_text().splitlines()) >= int(quota.read_text())
        ):
            raise ConnectionError(f"refused: /embeddings?key={key}")
        with log.open("a") as file:
            file.writelines(f"{text}\n" for text in texts)
        return [self.options.scale * vector(text) for text in texts]


class ByPerson(harness.Encoder):
    def encode(self, units):
        with Path(os.environ["PAID_LOG"]).open("a") as file:
            file.writelines(f"{text}\n" for unit in units for text in unit)
        return np.array([[vector("".join(unit))] * 3 for unit in units])


class Careless(harness.Options):
    api_key: str = ""
    batch_tokens: int = 1


@harness.hookimpl
def register_encoders():
    yield harness.Plugin("service", "", Service, options=Options)
    yield harness.Plugin("by-person", "", ByPerson, options=Careless)
