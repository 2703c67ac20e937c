"""Tiny language models, and a plain use of transformers whose ratings `ask:MODEL` must agree with."""

import tokenizers
import torch
import transformers as hf

from harness import Context
from harness_plugins.encoders.asking.local import LocalAsking
from harness_plugins.encoders.asking.options import AskOptions
from support import FILLER, GLAD, SAD

QUESTION = "Is the person who wrote this depressed?"
CHAT_TEMPLATE = (
    "{% for message in messages %}<|turn|>{{ message.role }}\n{{ message.content | trim }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n<think>{% endif %}"
)
WINDOW = 96


def asker_of(model, question=QUESTION, device="cpu", **options):
    return LocalAsking(AskOptions(model=f"ask:{model}", question=question, **options), Context(device))


def tiny_tokenizer(kind):
    """It has several tokens for each answer, and none for "YES". T5's is a Unigram model, as the real one is."""
    specials = ["<pad>", "</s>", "<unk>", "<s>", "<|turn|>"]
    words = [*SAD, *GLAD, *FILLER, *f"Text: {QUESTION} Answer or user assistant yes Yes no No NO".split()]
    if kind == "t5":
        pieces = [*specials, "▁", "Yes", *(f"▁{word}" for word in words), *map(chr, range(33, 127))]
        backend = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], 2, False))
        backend.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=False)
        backend.pre_tokenizer, backend.decoder = tokenizers.pre_tokenizers.Metaspace(), tokenizers.decoders.Metaspace()
    else:
        backend = tokenizers.ByteLevelBPETokenizer()
        texts = [*words, " " + " ".join(words)]
        backend.train_from_iterator(texts, min_frequency=1, special_tokens=specials, show_progress=False)
        backend = tokenizers.Tokenizer.from_str(backend.to_str())
    around = {"t5": "$A </s>", "gpt2": "$A"}.get(kind, "<s> $A </s>")
    backend.post_processor = tokenizers.processors.TemplateProcessing(around, special_tokens=[("</s>", 1), ("<s>", 3)])
    names = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>", "bos_token": "<s>"}
    inputs = ["input_ids", "attention_mask"]
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=backend, model_max_length=WINDOW, model_input_names=inputs, **names
    )
    if kind == "chat":
        # As in Qwen's tokenizer, this part of the markup is not marked as special.
        tokenizer.add_tokens(["<think>"])
        tokenizer.chat_template = CHAT_TEMPLATE
    return tokenizer


def tiny_language_model(folder, kind):
    """Save a randomly initialised model of the kind "t5", "bart", "gpt2", "llama" or "chat"."""
    tokenizer = tiny_tokenizer(kind)
    ids = {"vocab_size": len(tokenizer), "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 3}
    if kind == "t5":
        config = hf.T5Config(d_model=16, d_kv=8, d_ff=32, num_layers=2, num_heads=2, decoder_start_token_id=0, **ids)
    elif kind == "bart":
        halves = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
        sizes = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in halves.items()}
        config = hf.BartConfig(d_model=16, init_std=0.3, max_position_embeddings=WINDOW, **sizes, **ids)
    elif kind == "gpt2":
        config = hf.GPT2Config(n_embd=16, n_layer=2, n_head=2, n_positions=WINDOW, initializer_range=0.3, **ids)
    else:
        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        config = hf.LlamaConfig(initializer_range=0.3, **sizes, **ids)
    torch.manual_seed(0)
    model = (hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModelForCausalLM).from_config(config)
    if kind == "bart":
        model.generation_config.forced_bos_token_id = 3
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def plain_answers(name, question=QUESTION):
    """Return a function from a text to its rating and the probability of the two answers. It reads one window."""
    tokenizer, config = hf.AutoTokenizer.from_pretrained(name), hf.AutoConfig.from_pretrained(name)
    loader = hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModelForCausalLM
    model, vocabulary = loader.from_pretrained(name, dtype=torch.float32).eval(), tokenizer.get_vocab()
    yes, no = (
        [vocabulary[space + word] for word in words for space in ("", "▁", "Ġ") if space + word in vocabulary]
        for words in (["yes", "Yes", "YES"], ["no", "No", "NO"])
    )
    settings = model.generation_config
    opening = [token for token in (settings.decoder_start_token_id, settings.forced_bos_token_id) if token is not None]

    @torch.no_grad()
    def answer(text):
        prompt = f"Text: {text}\n\n{question} Answer yes or no."
        if tokenizer.chat_template:
            chat = [{"role": "user", "content": prompt}]
            ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True)["input_ids"]
        else:
            ids = tokenizer(prompt, verbose=False)["input_ids"]
        if config.is_encoder_decoder:
            output = model(input_ids=torch.tensor([ids]), decoder_input_ids=torch.tensor([opening]))
        else:
            output = model(input_ids=torch.tensor([ids[:-1] if ids[-1] == tokenizer.eos_token_id else ids]))
        probabilities = output.logits[0, -1].softmax(-1)
        both = probabilities[yes].sum() + probabilities[no].sum()
        return float(probabilities[yes].sum() / both), float(both)

    return answer
