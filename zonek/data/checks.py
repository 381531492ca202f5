"""What a set of examples holds, and what in it would hurt training."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from zonek.data.example import Example, count_nested, spans_of
from zonek.data.report import show


@dataclass(frozen=True)
class Summary:
    texts: int
    characters: int
    labels: Counter[str]
    text_lengths: dict[str, int]
    entity_lengths: dict[str, int]
    without_entities: int
    nested: int
    padded: list[str]  # entities that begin or end with white space
    duplicates: int
    conflicts: list[str]  # texts that are repeated with other labels


def summarise(examples: Sequence[Example]) -> Summary:
    surfaces = [example["text"][start:end] for example in examples for start, end, _ in spans_of(example)]
    labellings = Counter(text for text, _ in dict.fromkeys((e["text"], spans_of(e)) for e in examples))
    return Summary(
        texts=len(examples),
        characters=sum(len(example["text"]) for example in examples),
        labels=Counter(entity["label"] for example in examples for entity in example["entities"]),
        text_lengths=_quantiles([len(example["text"]) for example in examples]),
        entity_lengths=_quantiles([len(surface) for surface in surfaces]),
        without_entities=sum(not example["entities"] for example in examples),
        nested=count_nested(examples),
        padded=[surface for surface in surfaces if surface != surface.strip()],
        duplicates=len(examples) - len(labellings),
        conflicts=[text for text, count in labellings.items() if count > 1],
    )


def _quantiles(lengths: list[int]) -> dict[str, int]:
    lengths = sorted(lengths)
    shares = {"shortest": 0, "median": 0.5, "95%": 0.95, "longest": 1}
    return {name: lengths[round(share * (len(lengths) - 1))] for name, share in shares.items() if lengths}


def compare(files: Mapping[str, Sequence[Example]]) -> Iterator[str]:
    """Texts that two files share, and labels that the first file, taken as the training set, lacks."""
    for (first, earlier), (second, later) in combinations(files.items(), 2):
        texts = {example["text"] for example in earlier}
        shared = [example["text"] for example in later if example["text"] in texts]
        example = f", such as {show(shared[0])}" if shared else ""
        yield f"{len(shared)} of the {len(later)} texts in {second} are also in {first}{example}"
    labels = {name: {entity["label"] for e in examples for entity in e["entities"]} for name, examples in files.items()}
    first, *others = labels
    for name in others:
        if unseen := sorted(labels[name] - labels[first]):
            yield f"labels in {name} but not in {first}: {', '.join(unseen)}"
