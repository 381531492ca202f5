from datasets_scripts.builder import Corpus


class Resume(Corpus):
    """Résumés of listed companies' executives."""

    CITATION = "Yue Zhang and Jie Yang. 2018. Chinese NER Using Lattice LSTM. ACL."
    TERMS = "None stated."
    URL = "https://raw.githubusercontent.com/jiesutd/LatticeLSTM/24d17f4270f11d2f75046789d8b67eaa2b907dce/ResumeNER"
    FILES = {"train": "train.char.bmes", "validation": "dev.char.bmes", "test": "test.char.bmes"}
    SHA256 = {
        "train.char.bmes": "93b9bb0be5dd4730121587f9dc1378de3fbbe55cba1c575edec271f822c27be7",
        "dev.char.bmes": "1b0d67153e6e8543e9444936ed1b107bd843078c282533898085e1a9aa293952",
        "test.char.bmes": "c4a9f42622819a4b59f66e184d446ebfa89b2f1dbba06e11d70675e59fe7e79b",
    }
