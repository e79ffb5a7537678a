"""A model of 400 kB that real servers load and run, and whose replies are known beforehand.

Its vocabulary is the bytes and the pieces of those replies. Its weights are random, but for the last layer, which
leads from each piece to the next. So a server has real thinking and real calls to parse.
"""

from itertools import chain, pairwise

import gguf
import numpy as np

WIDTH = 128
WINDOW = 32_768
ANSWER, THOUGHT = "Hello there", "Let me see."
# By the token that a chat template ends its prompt with. No piece may be in two places.
_REPLIES = {
    "<|assistant|>": ("Hello", " there"),
    "<|thinker|>": ("<think>", THOUGHT, "</think>", "Hello th", "ere"),
    "<|caller|>": ("<tool_call>", '{"name": "read_file", ', '"arguments": {"path": "a.txt"}}', "</tool_call>"),
    # What a live check asks for.
    "<|colours|>": tuple(
        f'<tool_call>{{"name": "look_up", "arguments": {{"colour": "{colour}"}}}}</tool_call>'
        for colour in ("red", "blue")
    ),
    "<|numbers|>": ("4711 and 4712",),
}
_BEGIN, _END = "<s>", "</s>"
# Where a grammar forbids the reply, these are preferred in this order, so that JSON ends and booleans are false.
_CLOSERS = b']}",:{[f'


def write_model(path):
    kinds = {"<unk>": gguf.TokenType.UNKNOWN} | dict.fromkeys((_BEGIN, _END, *_REPLIES), gguf.TokenType.CONTROL)
    kinds |= {_byte(value): gguf.TokenType.BYTE for value in range(256)}
    kinds |= dict.fromkeys(map(_spelt, chain([" "], *_REPLIES.values())), gguf.TokenType.NORMAL)
    tokens = list(kinds)

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_context_length(WINDOW)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(32)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_head_count_kv(1)
    writer.add_key_length(32)
    writer.add_value_length(32)
    writer.add_rope_dimension_count(32)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types(list(kinds.values()))
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_bos_token_id(tokens.index(_BEGIN))
    writer.add_eos_token_id(tokens.index(_END))
    for name, tensor in _tensors(tokens).items():
        writer.add_tensor(f"{name}.weight", tensor.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _tensors(tokens):
    random = np.random.default_rng(1)
    embedding = random.choice([-1.0, 1.0], (len(tokens), WIDTH))
    embedding[:, 0] = 1  # The same for every token, so that it can carry a bias.
    output = np.zeros_like(embedding)
    for opening, pieces in _REPLIES.items():
        for before, after in pairwise(map(tokens.index, map(_spelt, [opening, *pieces]))):
            output[after] = embedding[before] * 4
            output[after, 0] = -250
    for rank, closer in enumerate(_CLOSERS):
        output[tokens.index(_byte(closer)), 0] = 100 - 10 * rank
    for value in (*range(33), *range(127, 256)):
        output[tokens.index(_byte(value)), 0] = -100
    output[tokens.index(_spelt(" ")), 0] = -100
    # After any other token it ends, where it may.
    output[tokens.index(_END), 0] = 150

    inward = ("attn_q", "attn_k", "attn_v", "ffn_gate", "ffn_up")
    shapes = dict.fromkeys(inward, (32, WIDTH)) | dict.fromkeys(("attn_output", "ffn_down"), (WIDTH, 32))
    layer = {f"blk.0.{name}": random.normal(0, 0.005, shape) for name, shape in shapes.items()}
    norms = {name: np.ones(WIDTH) for name in ("blk.0.attn_norm", "blk.0.ffn_norm", "output_norm")}
    return {"token_embd": embedding, "output": output} | layer | norms


def _byte(value):
    return f"<0x{value:02X}>"


def _spelt(text):
    return text.replace(" ", "\u2581")
