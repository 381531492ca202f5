from datasets_scripts.builder import Corpus


class Ecommerce(Corpus):
    """Brands and products in shop listings."""

    CITATION = "Ruixue Ding et al. 2019. A Neural Multi-digraph Model for Chinese NER with Gazetteers. ACL."
    TERMS = "None stated."
    URL = "https://raw.githubusercontent.com/PhantomGrapes/MultiDigraphNER/b29aec76dc6edc4dd757ebd6d8c166df2c4b0630/data/ecommerce"
    FILES = {"train": "train.txt.bieos", "validation": "dev.txt.bieos", "test": "test.txt.bieos"}
    SHA256 = {
        "train.txt.bieos": "30be03f457769ae12905c2f53ce2ac2f7efbf191542edb5f824bc44812846e66",
        "dev.txt.bieos": "f06a7aa0fc70eede6fc247adac2c4c4e803aebac81097c8089921329424c64ea",
        "test.txt.bieos": "1ffe340955f04e03e0591d3c53e854ef1f9ea5c494d1209d8ad7647a3ac18f4c",
    }
