"""New texts for a teacher to label. On its own training texts it says little that the gold spans do not."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from random import Random

import numpy as np

from zonek.data import Example
from zonek.model.lexicon import Lexicon

ENTITY_RATE = 0.5  # the share of entities that a variant replaces
WORD_RATE = 0.2  # and of its other words


class LikeWords:
    """A Chinese compound ends in its head, so words with one last character and one tag name like things."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        features, _ = lexicon.describe(np.arange(len(lexicon.words)), by_count=False)
        self.tags, bands, _ = features.T.tolist()
        families = defaultdict(list)
        for word, tag, band in zip(lexicon.words, self.tags, bands, strict=True):
            if len(word) > 1:
                families[word[-1], tag].append((word, 2 ** (band / 2)))  # about the root of its frequency
        self.families = {
            key: ([word for word, _ in members], list(accumulate(weight for _, weight in members)))
            for key, members in families.items()
        }

    def draw(self, phrase: str, rng: Random) -> str | None:
        """A word like the longest one that ends the phrase."""
        for _, end, word_id in self.lexicon.match(phrase).tolist():
            if end == len(phrase) and (key := (self.lexicon.words[word_id][-1], self.tags[word_id])) in self.families:
                words, weights = self.families[key]
                return rng.choices(words, cum_weights=weights)[0]
        return None


def make_variants(examples: Sequence[Example], lexicon: Lexicon, per_text: int, seed: int) -> list[str]:
    """The texts, with some entities replaced by others of their label, and some entities and words by like words."""
    rng, like_words, mentions = Random(seed), LikeWords(lexicon), defaultdict(list)
    for example in examples:
        for entity in example.get("entities", ()):
            mentions[entity["label"]].append(example["text"][entity["start"] : entity["end"]])

    def vary(example: Example) -> str:
        text, changes = example["text"], []
        for entity in example.get("entities", ()):
            if rng.random() < ENTITY_RATE:
                start, end = entity["start"], entity["end"]
                word = like_words.draw(text[start:end], rng) if rng.random() < 0.5 else None
                changes.append((start, end, word or rng.choice(mentions[entity["label"]])))
        for start, end, _ in lexicon.match(text).tolist():
            if end - start > 1 and rng.random() < WORD_RATE:
                changes.append((start, end, like_words.draw(text[start:end], rng) or text[start:end]))
        return _apply(text, changes)

    return [vary(example) for example in examples for _ in range(per_text)]


def _apply(text: str, changes: Sequence[tuple[int, int, str]]) -> str:
    """Of changes that overlap, the one listed first is made."""
    pieces, changed = list(text), set[int]()
    for start, end, word in changes:
        if changed.isdisjoint(range(start, end)):
            changed.update(range(start, end))
            pieces[start:end] = [word, *[""] * (end - start - 1)]
    return "".join(pieces)
