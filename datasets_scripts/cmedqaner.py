from pathlib import Path

from datasets_scripts.builder import Corpus
from zonek.data import Example, ReadOptions, read_text
from zonek.data.containers import json_records
from zonek.data.records import examples_from
from zonek.data.report import Report


class CMedQANER(Corpus):
    """Medical questions and answers. About 1% of the entities are nested."""

    CITATION = (
        "Ningyu Zhang et al. 2020. Conceptualized Representation Learning for Chinese Biomedical Text Mining. "
        "arXiv:2008.10813."
    )
    TERMS = "Apache-2.0."
    URL = "https://raw.githubusercontent.com/alibaba-research/ChineseBLUE/52eefc9d5cb1839348546c8a473c633d4d9d60a8/data/cMedQANER"
    FILES = {"train": "train.json", "validation": "dev.json", "test": "test.json"}
    SHA256 = {
        "train.json": "9f870d341433a921604fef9120a81a4f9b6027fee8acb13728610e033f0c09e1",
        "dev.json": "56e94f7ff7f4bb81365c4cc70b63a7edc32d7db6cdd8abdb7f1db1cd64854523",
        "test.json": "06bdfa413e6d615c26460feb4a148c32e23320670279aac384cba7556e76a343",
    }

    @classmethod
    def read(cls, path: Path, split: str) -> list[Example]:
        """In one training text, 15 mentions stand one character before their offsets. They are moved, and reported."""
        report = Report(str(path), ReadOptions())
        records = list(json_records(read_text(path), str(path), report))
        for _, where, values in records:
            text = values.get("text", "").lower()
            for mention in values.get("mention_data", []):
                start, surface = int(mention["offset"]), mention["mention"].lower()
                if not text.startswith(surface, start) and start > 0 and text.startswith(surface, start - 1):
                    mention["offset"] = start - 1
                    report.note("offsets moved back by one character, to where the mention stands", where)
        examples = examples_from(records, report)
        report.log()
        return examples
