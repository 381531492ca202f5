from pathlib import Path

from datasets_scripts.builder import Corpus
from zonek.data import Example, ReadOptions
from zonek.data.reading import read_files
from zonek.data.report import Report
from zonek.data.sources import files_in
from zonek.errors import InputError


class MSRA(Corpus):
    """News, with PER, ORG and LOC. It has no validation split."""

    CITATION = (
        "Gina-Anne Levow. 2006. The Third International Chinese Language Processing Bakeoff: Word Segmentation and "
        "Named Entity Recognition. SIGHAN."
    )
    TERMS = "None stated. The download is a third party's copy."
    URL = "https://raw.githubusercontent.com/zhooufeng/Data/5336c7962aa05bb4ee356707a8f44cb087baaa01"
    FILES = {"train": "MSRA.zip", "test": "MSRA.zip"}
    SHA256 = {"MSRA.zip": "03f6eaf5d146b9f37f19e2e016b4ee9802dd6664f8d68f68baf0aa687ba3a3bf"}

    @classmethod
    def read(cls, path: Path, split: str) -> list[Example]:
        name = f"{path}/msra_{split}_bio"
        members = files_in(path)
        if name not in members:
            raise InputError(f"{name} is missing. Give another copy of MSRA as --train_file and --test_file.")
        report = Report(name, ReadOptions())
        examples = read_files({name: members[name]}, report)
        report.log()
        return examples
