from datasets_scripts.builder import Corpus


class Weibo(Corpus):
    """Social media messages, with named (NAM) and nominal (NOM) mentions of PER, ORG, LOC and GPE."""

    CITATION = (
        "Nanyun Peng and Mark Dredze. 2015. Named Entity Recognition for Chinese Social Media with Jointly Trained "
        "Embeddings. EMNLP. Revised in: Hangfeng He and Xu Sun. 2017. F-Score Driven Max Margin Neural Network for "
        "Named Entity Recognition in Chinese Social Media. EACL."
    )
    TERMS = "The annotations are under CC BY-SA 3.0."
    URL = "https://raw.githubusercontent.com/hltcoe/golden-horse/7a73c08e45ed94312af4ef2d97cc35a47d029e99/data"
    FILES = {
        "train": "weiboNER_2nd_conll.train",
        "validation": "weiboNER_2nd_conll.dev",
        "test": "weiboNER_2nd_conll.test",
    }
    SHA256 = {
        "weiboNER_2nd_conll.train": "4e8954c54ab33b0afc9a8abb85715c47422645cc6d1b49fdb24540f4a427e997",
        "weiboNER_2nd_conll.dev": "e72730d83aac680505280b6301c879b3ba470d29ac308979d48cdc58ee4907cc",
        "weiboNER_2nd_conll.test": "faaf6c0ebde5348b935cfd5c89f0f22c9e0779d60667d8b5efbc647b6707d50e",
    }
