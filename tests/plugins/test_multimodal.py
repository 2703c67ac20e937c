"""A model that also reads images reads every message as text, even one that is an image's address or path."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Router, Transformer
from tokenizers.pre_tokenizers import ByteLevel

from plain_encoding import sentence_encoder_of

pytest.importorskip("transformers", minversion="5", reason="sentence-transformers cannot run CLIP on transformers 4.56")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A tiny CLIP whose tokens are single characters."""
    folder = tmp_path_factory.mktemp("clip")
    letters = sorted(ByteLevel.alphabet())
    tokens = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({token: number for number, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    tokenizer = transformers.CLIPTokenizerFast.from_pretrained(folder, model_max_length=256)
    size = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = {"vocab_size": len(tokens), "max_position_embeddings": 256, "eos_token_id": tokenizer.eos_token_id}
    config = transformers.CLIPConfig(
        text_config=size | text | {"bos_token_id": tokenizer.bos_token_id},
        vision_config=size | {"image_size": 8, "patch_size": 4},
        projection_dim=6,
    )
    torch.manual_seed(0)
    transformers.CLIPModel(config).save_pretrained(folder)
    images = transformers.CLIPImageProcessor(size={"shortest_edge": 8}, crop_size=8)
    transformers.CLIPProcessor(images, tokenizer).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def server():
    """A stand-in for an image host. It lists the paths that it is asked for."""
    Image.new("RGB", (8, 8), "red").save("photo.png")
    requested = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(Path("photo.png").read_bytes())

    with HTTPServer(("127.0.0.1", 0), Handler) as host:
        threading.Thread(target=host.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{host.server_port}", requested
        host.shutdown()


@pytest.mark.parametrize("routed", [False, True])
def test_an_address_or_a_path_is_read_as_text(clip, server, routed):
    address, requested = server
    first = Router({"text": [Transformer(clip)], "image": [Transformer(clip)]}) if routed else Transformer(clip)
    SentenceTransformer(modules=[first], device="cpu").save("model", create_model_card=False)
    inline = "data:image/png;base64," + base64.b64encode(Path("photo.png").read_bytes()).decode()
    messages = [f"{address}/photo.png", "photo.png", inline, f"{address}/a.mp4", f"{address}/a.wav", "a sad day"]
    network, tokenizer = transformers.CLIPModel.from_pretrained(clip), transformers.AutoTokenizer.from_pretrained(clip)
    with torch.no_grad():
        states = network.text_model(**tokenizer(messages, padding=True, return_tensors="pt"))
        expected = network.text_projection(states.pooler_output).numpy()

    encoder = sentence_encoder_of("model")
    # The library decides for a whole batch, so each message is tried alone and among the others.
    alone = np.concatenate([encoder.embed([message]) for message in messages])
    assert requested == []
    np.testing.assert_allclose(alone, expected, atol=1e-5)
    np.testing.assert_allclose(encoder.embed(messages), expected, atol=1e-5)
    assert requested == []

    # Left to itself, the library does fetch the address.
    SentenceTransformer("model", device="cpu", local_files_only=True).encode(messages[:1])
    assert requested == ["/photo.png"]
