"""The names that files give to their fields and columns, most telling first."""

import unicodedata
from collections.abc import Iterable

from zonek.errors import InputError

TEXT = ("text", "sentence", "data", "content", "text_a", "originalText", "文本", "句子", "内容", "正文")
TOKENS = ("tokens", "token", "words", "word", "chars", "char", "character", "form", "字", "字符", "词", "词语")
LABELS = (
    *("ner_tags", "ner_tag", "entities", "mention_data", "spans", "ents", "entity_list", "ner"),
    *("label", "labels", "tags", "tag", "annotations", "标签", "标注", "实体"),
)
SENTENCE_IDS = ("sentence_id", "sent_id", "sentence_#", "sentence_idx", "sentence_no", "sid", "句号", "句子编号")


def plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().lower().replace(" ", "_")


def matching(names: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """Those of `names` that are wanted, whatever their case, width or padding, in the order of `wanted`."""
    spelled = {plain(name): name for name in names}
    return [spelled[plain(name)] for name in wanted if plain(name) in spelled]


def pick(names: Iterable[str], given: str | None, usual: Iterable[str], flag: str, source: str) -> str:
    """The column that the user named, or else the first with a usual name."""
    names = list(names)
    if given in names:
        return str(given)
    found = matching(names, [given] if given else usual)
    if not found:
        missing = f"no column {given or next(iter(usual))!r}"
        raise InputError(f"{source}: {missing}. Its columns are: {', '.join(names) or 'none'}. Name one with --{flag}.")
    return found[0]
