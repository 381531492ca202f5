"""What a student learns from its teacher, besides the gold spans: its scores, and its encoder's last states."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import kl_div

from zonek.errors import InputError
from zonek.model.global_pointer import EXCLUDED

TEMPERATURE = 2.0
STATES_WEIGHT = 0.2
REMEMBERED_BYTES = 2 * 10**9  # about a million characters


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
        self.remembered: dict[tuple[int, ...], Lesson] = {}
        self.room = REMEMBERED_BYTES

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
        ids, lengths = batch["input_ids"], batch["attention_mask"].sum(1).tolist()
        windows = [tuple(row[:length]) for row, length in zip(ids.tolist(), lengths, strict=True)]
        lessons = {window: self.remembered[window] for window in windows if window in self.remembered}
        if new := {window: row for row, window in enumerate(windows) if window not in lessons}:
            inputs = {name: tensor[list(new.values())] for name, tensor in batch.items() if name != "labels"}
            for window, lesson in zip(new, self._run(inputs), strict=True):
                lessons[window] = lesson
                self.room -= lesson.scores.nbytes + lesson.states.nbytes
                if self.room >= 0:
                    self.remembered[window] = lesson
        parts = zip(*(lessons[window] for window in windows), strict=True)
        return Lesson(*(torch.cat([rows.float() for rows in part]).to(ids.device) for part in parts))

    @torch.no_grad()
    def _run(self, inputs: Mapping[str, Tensor]) -> list[Lesson]:
        outputs, mask = self.model(**inputs), inputs["attention_mask"]
        scores = _by_row(outputs.logits, _is_score(outputs.logits, mask))
        return list(map(Lesson, scores, _by_row(outputs.last_hidden_state, mask.bool())))


def _public_name(source: str) -> str:
    """For the model card. The path to a local folder stays private."""
    path = Path(source)
    is_local = path.exists() or path.is_absolute() or len(path.parts) > 2
    return (path.resolve().name if is_local else source) if source else "an unsaved model"


def _by_row(padded: Tensor, is_real: Tensor) -> tuple[Tensor, ...]:
    return padded[is_real].half().cpu().split(is_real.flatten(1).sum(1).tolist())


def _is_score(logits: Tensor, attention_mask: Tensor) -> Tensor:
    """Marks each label's spans in GlobalPointer's logits, or the characters in a CRF's."""
    places = torch.arange(attention_mask.shape[1], device=logits.device)
    is_character = (places > 0) & (places < attention_mask.sum(1, keepdim=True) - 1)
    return is_character if logits.dim() == 3 else logits != EXCLUDED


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
