"""Spreads prediction over the processes of `accelerate launch`."""

from collections.abc import Sequence

from accelerate import PartialState
from accelerate.utils import gather_object

from zonek.model.pipeline_zonek import ZonekPipeline
from zonek.model.spans import Span


def is_main_process() -> bool:
    return PartialState().is_main_process


def find_spans_together(ner: ZonekPipeline, texts: Sequence[str]) -> list[list[Span]]:
    """Every process calls this with the same texts, and gets the spans of all of them, in order."""
    state = PartialState()
    processes = state.num_processes
    shares = gather_object([ner.find_spans(texts[state.process_index :: processes])])
    return [shares[index % processes][index // processes] for index in range(len(texts))]
