"""A byte-level BPE tokeniser, fitted on given texts. Any text comes back from its tokens unchanged."""

import re
from collections.abc import Iterable, Sequence

import tokenizers

from controlarm.errors import UserError

RESERVED = ("<pad>", "<start>", "<end>", "<mask>")
PAD, START, END, MASK = range(len(RESERVED))


class Tokeniser:
    def __init__(self, stored: str) -> None:
        """`stored` is the library's own JSON, which carries its version."""
        self.stored = stored
        self._tokeniser = tokenizers.Tokenizer.from_str(stored)
        self._tokeniser.encode_special_tokens = True  # "<end>" in a user's text stays text

    def __len__(self) -> int:
        return int(self._tokeniser.get_vocab_size())

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Ids without START or END."""
        return [encoding.ids for encoding in self._tokeniser.encode_batch_fast(list(texts))]

    def decode(self, texts: Sequence[Sequence[int]]) -> list[str]:
        """The reserved ids are left out."""
        return list(self._tokeniser.decode_batch([list(ids) for ids in texts]))


def fit_tokeniser(texts: Iterable[str], size: int, whole: Iterable[str] = ()) -> Tokeniser:
    """At most `size` tokens, one of them for each string of `whole`. The order of neither argument matters."""
    kept = sorted(set(whole), key=lambda token: (-len(token), token))
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    if size < (fewest := len(RESERVED) + len(alphabet) + len(kept)):
        raise UserError(
            f"a vocabulary of {size} cannot hold the bytes and the fixed tokens; set it to {fewest} or more"
        )
    tokeniser = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokeniser.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokeniser.decoder = tokenizers.decoders.ByteLevel()
    if kept:
        between = re.compile("|".join(map(re.escape, kept))).split
        texts = (part for text in texts for part in between(text))
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size - len(kept), special_tokens=list(RESERVED), initial_alphabet=alphabet, show_progress=False
    )
    tokeniser.train_from_iterator(texts, trainer)
    tokeniser.add_tokens([tokenizers.AddedToken(token, normalized=False) for token in kept])
    fitted = Tokeniser(tokeniser.to_str())
    for token, ids in zip(kept, fitted.encode(kept), strict=True):
        if len(ids) != 1 or fitted.decode([ids]) != [token]:
            raise UserError(f"{token!r} cannot be kept as one token; write it in ASCII, unlike {', '.join(RESERVED)}")
    return fitted
