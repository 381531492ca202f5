"""What a student learns from its teacher, besides the gold spans: its scores, and its encoder's last states."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import kl_div

from zonek.data import Entity, Example
from zonek.errors import InputError
from zonek.evaluation.parallel import find_spans_together
from zonek.model.global_pointer import EXCLUDED
from zonek.model.packing import mark_characters
from zonek.model.pipeline_zonek import ZonekPipeline

logger = logging.getLogger(__name__)

TEMPERATURE = 2.0
STATES_WEIGHT = 0.2
REMEMBERED_BYTES = 2 * 10**9  # about a million characters

TokenIds = tuple[int, ...]  # of one window


class Lesson(NamedTuple):
    """A model's outputs, without padding."""

    scores: Tensor  # [spans] or [characters, tags]
    states: Tensor  # [tokens, hidden]


class Teacher:
    """It reads the student's own inputs. A window comes again each epoch, so its lesson is kept while there is room."""

    def __init__(self, model: Any, student: Any) -> None:
        _check_fit(model, student)
        self.model = model.eval()
        self.name = _public_name(model.name_or_path)
        self.remembered: dict[TokenIds, Lesson] = {}
        self.room = REMEMBERED_BYTES

    def label(self, texts: list[str], pipeline: ZonekPipeline) -> list[Example]:
        """`pipeline` runs this teacher's model, so the same reading gives the lessons."""

        def listen(model: Any, unused: Any, inputs: Mapping[str, Tensor], outputs: Any) -> None:
            self._remember(inputs, outputs)

        logger.warning("The teacher is labelling %s characters.", f"{sum(map(len, texts)):,}")
        with self.model.register_forward_hook(listen, with_kwargs=True):
            found = find_spans_together(pipeline, texts)
        return [
            Example(text=text, entities=[Entity(start=s["start"], end=s["end"], label=s["label"]) for s in spans])
            for text, spans in zip(texts, found, strict=True)
        ]

    def measure_loss(self, batch: Mapping[str, Tensor], outputs: Any) -> Tensor:
        """The mean over sentences, on the scale of the model's own loss."""
        wanted = self._teach(batch)
        scores = outputs.logits[_is_score(outputs.logits, batch["attention_mask"])]
        states = outputs.last_hidden_state[batch["attention_mask"].bool()]
        divergence = kl_div(_choices(scores), _choices(wanted.scores), reduction="sum", log_target=True)
        if outputs.logits.dim() == 4:
            divergence = divergence / outputs.logits.shape[1]
        distance = (states.float() - wanted.states).square().mean(1).sum()
        return (TEMPERATURE * divergence + STATES_WEIGHT * distance) / len(outputs.logits)

    def _teach(self, batch: Mapping[str, Tensor]) -> Lesson:
        windows = _windows(batch)
        lessons = {window: self.remembered[window] for window in windows if window in self.remembered}
        if new := {window: row for row, window in enumerate(windows) if window not in lessons}:
            inputs = {name: tensor[list(new.values())] for name, tensor in batch.items() if name != "labels"}
            with torch.no_grad():
                lessons |= self._remember(inputs, self.model(**inputs))
        parts = zip(*(lessons[window] for window in windows), strict=True)
        return Lesson(*(torch.cat([rows.float() for rows in part]).to(batch["input_ids"].device) for part in parts))

    def _remember(self, inputs: Mapping[str, Tensor], outputs: Any) -> dict[TokenIds, Lesson]:
        mask = inputs["attention_mask"]
        scores = _by_row(outputs.logits, _is_score(outputs.logits, mask))
        states = _by_row(outputs.last_hidden_state, mask.bool())
        lessons = dict(zip(_windows(inputs), map(Lesson, scores, states), strict=True))
        for window, lesson in lessons.items():
            self.room -= lesson.scores.nbytes + lesson.states.nbytes
            if self.room >= 0:
                self.remembered[window] = lesson
        return lessons


def _windows(batch: Mapping[str, Tensor]) -> list[TokenIds]:
    lengths = batch["attention_mask"].sum(1).tolist()
    return [tuple(row[:length]) for row, length in zip(batch["input_ids"].tolist(), lengths, strict=True)]


def _public_name(source: str) -> str:
    """For the model card. The path to a local folder stays private."""
    path = Path(source)
    is_local = path.exists() or path.is_absolute() or len(path.parts) > 2
    return (path.resolve().name if is_local else source) if source else "an unsaved model"


def _by_row(padded: Tensor, is_real: Tensor) -> tuple[Tensor, ...]:
    return padded[is_real].half().cpu().split(is_real.flatten(1).sum(1).tolist())


def _is_score(logits: Tensor, attention_mask: Tensor) -> Tensor:
    """Marks each label's spans in GlobalPointer's logits, or the characters in a CRF's."""
    return mark_characters(attention_mask) if logits.dim() == 3 else logits != EXCLUDED


def _choices(scores: Tensor) -> Tensor:
    """Softened log-probabilities: of a character's tags, or of a span being an entity and not."""
    scores = torch.stack([scores, torch.zeros_like(scores)], dim=1) if scores.dim() == 1 else scores
    return (scores / TEMPERATURE).log_softmax(1)


def _check_fit(teacher: Any, student: Any) -> None:
    if teacher is student:
        raise InputError("A model cannot teach itself. Make the student with create_model(examples, TEACHER).")
    if new := [label for label in student.config.labels if label not in teacher.config.labels]:
        raise InputError(f"The teacher does not know the labels {', '.join(new)}. Train it on these data first.")
    if new := student.processor.lexicon.tags[teacher.config.num_word_tags :]:
        raise InputError(f"The teacher does not know the word tag {new[0]!r}. Train it with that dictionary first.")
    for name in ("model_type", "labels", "hidden_size", "vocab_size", "reads_pinyin", "num_word_vectors"):
        if getattr(student.config, name) != getattr(teacher.config, name):
            raise InputError(f"A student starts from its teacher and reads the same inputs, but its {name} differs.")
