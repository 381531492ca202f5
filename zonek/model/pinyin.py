"""ChineseBERT's pinyin ids: 0 pads, 1 to 5 are the tones, 6 to 31 the letters."""

import re
from functools import cache

import numpy as np
from pypinyin.constants import PHRASES_DICT, PINYIN_DICT, RE_HANS
from pypinyin.contrib.tone_convert import to_tone3
from pypinyin.seg.mmseg import seg

PINYIN_LENGTH = 8
_SYMBOLS = "12345abcdefghijklmnopqrstuvwxyz"
PINYIN_VOCAB_SIZE = len(_SYMBOLS) + 1
_HAN_RUN = re.compile(RE_HANS.pattern.strip("^$"))


def encode_pinyin(text: str) -> np.ndarray:
    """[1 + characters + 1, 8], with zeros for [CLS], [SEP] and whatever has no reading.

    This is pypinyin's reading of the whole sentence, with its slow step done once per distinct syllable.
    """
    ids = bytearray(PINYIN_LENGTH * (len(text) + 2))
    for run in _HAN_RUN.finditer(text):
        place = slice(PINYIN_LENGTH * (run.start() + 1), PINYIN_LENGTH * (run.end() + 1))
        ids[place] = b"".join(map(_encode_phrase, seg.cut(run.group())))
    return np.frombuffer(ids, np.uint8).reshape(-1, PINYIN_LENGTH)


@cache  # bounded by pypinyin's own tables
def _encode_phrase(phrase: str) -> bytes:
    if phrase in PHRASES_DICT:
        readings = [choices[0] for choices in PHRASES_DICT[phrase]]
    else:
        readings = [PINYIN_DICT.get(ord(character), "").split(",")[0] for character in phrase]
    return (
        b"".join(map(_encode_reading, readings)) if len(readings) == len(phrase) else bytes(PINYIN_LENGTH * len(phrase))
    )


@cache
def _encode_reading(reading: str) -> bytes:
    numbered = reading and to_tone3(reading, neutral_tone_with_five=True)
    return bytes(_SYMBOLS.index(symbol) + 1 for symbol in numbered if symbol in _SYMBOLS).ljust(PINYIN_LENGTH, b"\0")
