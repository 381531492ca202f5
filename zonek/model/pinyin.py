"""ChineseBERT's pinyin ids: 0 pads, 1 to 5 are the tones, 6 to 31 the letters."""

import re
from functools import cache

import numpy as np
from pypinyin import Style, lazy_pinyin
from pypinyin.constants import RE_HANS
from pypinyin.seg.mmseg import seg

PINYIN_LENGTH = 8
_SYMBOLS = "12345abcdefghijklmnopqrstuvwxyz"
PINYIN_VOCAB_SIZE = len(_SYMBOLS) + 1
_HAN_RUN = re.compile(RE_HANS.pattern.strip("^$"))


def encode_pinyin(text: str) -> np.ndarray:
    """[1 + characters + 1, 8], with zeros for [CLS], [SEP] and whatever has no reading.

    This is pypinyin's reading of the whole sentence, with its slow step done once per distinct phrase.
    """
    ids = bytearray(PINYIN_LENGTH * (len(text) + 2))
    for run in _HAN_RUN.finditer(text):
        place = slice(PINYIN_LENGTH * (run.start() + 1), PINYIN_LENGTH * (run.end() + 1))
        ids[place] = b"".join(map(_encode_phrase, seg.cut(run.group())))
    return np.frombuffer(ids, np.uint8).reshape(-1, PINYIN_LENGTH)


@cache  # bounded by pypinyin's own tables
def _encode_phrase(phrase: str) -> bytes:
    readings = lazy_pinyin(phrase, style=Style.TONE3, neutral_tone_with_five=True, errors="ignore")
    if len(readings) != len(phrase):
        return bytes(PINYIN_LENGTH * len(phrase))
    return b"".join(
        bytes(_SYMBOLS.index(symbol) + 1 for symbol in reading if symbol in _SYMBOLS).ljust(PINYIN_LENGTH, b"\0")
        for reading in readings
    )
