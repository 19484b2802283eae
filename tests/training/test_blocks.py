import numpy as np
import pytest
import torch

from controlarm.errors import UserError
from controlarm.training.layers import Dropout, TokenEmbedding, linear
from controlarm.training.shape import Shape
from controlarm.training.tokeniser import RESERVED, Tokeniser, fit_tokeniser
from controlarm.training.transformer import Decoder, Encoder

SHAPE = Shape(width=16, heads=4, layers=2, feed_forward=24, dropout=0.0)
PRESENT = torch.arange(7) < torch.tensor([[7], [3], [5]])
SELF = {"self_in.": "self_attn.in_proj_", "self_out": "self_attn.out_proj", "self_norm": "norm1"}
FEED = {"feed_in": "linear1", "feed_out": "linear2"}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def renamed(stack, names):
    weights = stack.state_dict()
    for ours, theirs in names.items():
        weights = {name.replace(ours, theirs): value for name, value in weights.items()}
    return weights


def torch_layer(kind):
    return kind(16, 4, 24, dropout=0.0, batch_first=True, norm_first=True)


@pytest.mark.parametrize("causal", [False, True])
def test_encoder_equals_torchs_own(causal):
    ours, x = Encoder(SHAPE), torch.randn(3, 7, 16)
    layer = torch_layer(torch.nn.TransformerEncoderLayer)
    theirs = torch.nn.TransformerEncoder(layer, 2, torch.nn.LayerNorm(16), enable_nested_tensor=False)
    theirs.load_state_dict(renamed(ours, SELF | FEED | {"feed_norm": "norm2"}))
    expected = theirs(x, torch.ones(7, 7).triu(1).bool() if causal else None, ~PRESENT)
    torch.testing.assert_close(ours(x, PRESENT, causal)[PRESENT], expected[PRESENT])


def test_decoder_equals_torchs_own():
    ours, x, memory = Decoder(SHAPE), torch.randn(3, 5, 16), torch.randn(3, 7, 16)
    theirs = torch.nn.TransformerDecoder(torch_layer(torch.nn.TransformerDecoderLayer), 2, torch.nn.LayerNorm(16))
    cross = {"cross_out": "multihead_attn.out_proj", "cross_norm": "norm2", "feed_norm": "norm3"}
    weights = renamed(ours, SELF | FEED | cross)
    for index in range(2):
        for kind in ("weight", "bias"):
            parts = weights.pop(f"layers.{index}.cross_in.{kind}"), weights.pop(f"memory_maps.{index}.{kind}")
            weights[f"layers.{index}.multihead_attn.in_proj_{kind}"] = torch.cat(parts)
    theirs.load_state_dict(weights)
    expected = theirs(x, memory, torch.ones(5, 5).triu(1).bool(), memory_key_padding_mask=~PRESENT)
    torch.testing.assert_close(ours(x, ours.start(memory, PRESENT)), expected)


@torch.no_grad()
def test_cached_decoding_equals_one_pass_as_rows_are_dropped_and_repeated():
    decoder, embedding = Decoder(SHAPE), TokenEmbedding(9, 16)
    ids, memory, rows = torch.randint(9, (3, 7)), torch.randn(3, 7, 16), torch.arange(3)
    expected = decoder(embedding(ids), decoder.start(memory, PRESENT))
    cache = decoder.start(memory, PRESENT, capacity=7)
    for start, stop, kept in [(0, 2, [0, 1, 2]), (2, 3, [2, 1, 1, 0]), (3, 6, [3, 1]), (6, 7, [0])]:
        found = decoder(embedding(ids[rows, start:stop], cache.length), cache)
        torch.testing.assert_close(found, expected[rows, start:stop])
        cache.keep(torch.tensor(kept))
        rows = rows[kept]


@pytest.mark.parametrize(
    ("rows", "inputs", "outputs", "biased"),
    [(61, 96, 200, True), (61, 200, 96, False), (64, 96, 200, True), (1, 900, 990, True)],
)
def test_large_products_and_their_gradients_equal_torchs_own(rows, inputs, outputs, biased):
    shapes = [(5, rows, inputs), (outputs, inputs), *([(outputs,)] if biased else [])]
    factors, gradient = [torch.randn(shape, requires_grad=True) for shape in shapes], torch.randn(5, rows, outputs)
    results = [function(*factors) for function in (linear, torch.nn.functional.linear)]
    ours, theirs = ([result, *torch.autograd.grad(result, factors, gradient)] for result in results)
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=1e-4)


def test_dropout_drops_its_share_at_every_place_in_a_draw_and_keeps_the_mean():
    dropout, ones = Dropout(0.2), torch.ones(50_001, 4)
    assert (dropout(ones) == 0).float().mean(dim=0).tolist() == pytest.approx([0.2] * 4, abs=0.008)
    assert dropout(ones[:, :3]).mean() == pytest.approx(1, abs=0.006)
    assert torch.equal(dropout.eval()(ones), ones)


def test_tokeniser_is_lossless_keeps_tokens_whole_and_ignores_order():
    rng, whole = np.random.default_rng(0), ["[[CITE_1]]", "[[CITE_12]]", "[[EQ_1]]"]
    words = ["".join(rng.choice(list("abcdef"), 4)) for _ in range(80)] + whole
    texts = [" ".join(rng.choice(words, 8)) for _ in range(100)]
    fitted = fit_tokeniser(texts, 330, whole)
    assert len(fitted) == 330 and fitted.stored == fit_tokeniser(texts[::-1], 330, whole[::-1]).stored
    tokeniser, odd = (
        Tokeniser(fitted.stored),
        ["", "  Ünï\tcödé 語 🙂\r\n", "a <end> b<pad>", "x[[CITE_12]], [[EQ_1]] y"],
    )
    encoded = tokeniser.encode(odd)
    assert tokeniser.decode(encoded) == odd
    assert min(token for ids in encoded for token in ids) >= len(RESERVED)
    assert tokeniser.encode(["[[CITE_12]]"])[0][0] in encoded[3]


@pytest.mark.parametrize(("size", "whole", "message"), [(100, [], "260 or more"), (300, ["«é»"], "one token")])
def test_impossible_tokenisers_are_refused(size, whole, message):
    with pytest.raises(UserError, match=message):
        fit_tokeniser(["some text"], size, whole)
