"""An encoder plugin that logs each model it loads and each text it embeds, and can be killed part-way."""

import os
from functools import cached_property
from pathlib import Path

import harness


class Counted(harness.MessageEncoder):
    batch_size = 8

    @cached_property
    def model(self):
        with Path("loads.log").open("a") as log:
            log.write("load\n")
        return ["tired", "low", "sad", "flat", "tea"]

    def embed(self, texts):
        with Path("texts.log").open("a") as log:
            if log.tell() > int(os.environ.get("KILL_AFTER_BYTES", 10**9)):
                os.kill(os.getpid(), 9)
            log.writelines(f"{text}\n" for text in texts)
        return [[text.split().count(word) for word in self.model] for text in texts]


@harness.hookimpl
def register_encoders():
    yield harness.Plugin("counted", "", Counted)
