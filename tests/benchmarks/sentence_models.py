"""`st:` models beside `SentenceTransformer.encode`: the same vectors, the conformance suite, and a worker."""

import os
import tempfile

import numpy as np
from sentence_transformers import SentenceTransformer

import harness
from harness.testing import check_plugin
from support import live_run

PREFIXES = {
    "sentence-transformers/all-MiniLM-L6-v2": None,
    "sentence-transformers/all-mpnet-base-v2": None,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": None,
    "intfloat/e5-small-v2": "query: ",
}


def main():
    for name, prefix in PREFIXES.items():
        options = {"encoder.prefix": prefix} if prefix else {}
        given = {"task": "ddep", "data": "sample", "encoder": f"st:{name}", "options": options | {"corpus.people": 40}}
        with tempfile.TemporaryDirectory() as store:
            os.environ["BENCH_CACHE_DIR"] = store
            assert harness.run(**given, workers=1).record.encoded
            units = live_run(**given).units
            texts, by_worker = list(units.texts()), units.features([0])
        library = SentenceTransformer(name, device="cpu")
        expected = np.array([[library.encode(messages, prompt=prefix).mean(axis=0)] for messages in texts])
        gaps = [abs(found - expected).max() for found in (units.encoder.encode(texts), by_worker)]
        check_plugin(f"st:{name}", options=options)
        print(f"{name}: conforms; largest difference {gaps[0]:.1e}, and {gaps[1]:.1e} from a worker", flush=True)


if __name__ == "__main__":
    main()
