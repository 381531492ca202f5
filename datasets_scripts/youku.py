from datasets_scripts.builder import Corpus


class Youku(Corpus):
    """Titles of videos."""

    CITATION = (
        "Zhanming Jie et al. 2019. Better Modeling of Incomplete Annotations for Named Entity Recognition. NAACL."
    )
    TERMS = "None stated."
    URL = "https://raw.githubusercontent.com/allanj/ner_incomplete_annotation/a885c29bba4178885dcf4b674019650775d9512c/data/youku"
    FILES = {"train": "train.txt", "validation": "dev.txt", "test": "test.txt"}
    SHA256 = {
        "train.txt": "5b10be4ef4fffc70b2a8f9608d0470adddf4e0752705124b8dc5acce16243a58",
        "dev.txt": "e418f75a7d9f271a39f72f2f57a8d5de249bb387e8c2622596b90039066303d1",
        "test.txt": "b1a92d841da62829cb36933df389ee64b376513c505e81ee4fd919eebccbdf5c",
    }
