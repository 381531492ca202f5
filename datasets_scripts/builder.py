"""What the corpus builders share: finding or downloading the files, and reading them."""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import datasets

import zonek.data
from zonek.data import Example, example_features, read_examples
from zonek.errors import InputError

logger = logging.getLogger("zonek.corpora")


@dataclass
class CorpusConfig(datasets.BuilderConfig):
    digest: str = ""  # part of the cache's name


class Corpus(datasets.GeneratorBasedBuilder):
    """A corpus is declared by the class attributes below. With `data_dir`, it is read from there."""

    BUILDER_CONFIG_CLASS = CorpusConfig
    VERSION = datasets.Version("1.0.0")

    CITATION: ClassVar[str]
    TERMS: ClassVar[str]
    URL: ClassVar[str | None] = None  # a folder at a fixed commit; None where the licence forbids a download
    FILES: ClassVar[Mapping[str, str]]  # split -> file name
    SHA256: ClassVar[Mapping[str, str]] = {}  # file name -> digest

    def __init__(self, *, data_dir: str | Path | None = None, **kwargs: Any) -> None:
        # `datasets` names its cache after the folder, which would give stale rows once a file or a reader is edited.
        local = [file for files in self.local_files(data_dir).values() for file in files] if data_dir else []
        code = [*sorted(Path(zonek.data.__file__).parent.glob("*.py")), *sorted(Path(__file__).parent.glob("*.py"))]
        digest = hashlib.sha256("".join(map(_sha256, local + code)).encode()).hexdigest()
        super().__init__(data_dir=str(data_dir) if data_dir else None, digest=digest, **kwargs)

    @classmethod
    def read(cls, path: Path, split: str) -> list[Example]:
        return read_examples(path)

    @classmethod
    def find(cls, data_dir: Path, split: str) -> list[Path]:
        """A split's files: in `data_dir`, or in a folder there that is named after the corpus."""
        places = (folder / cls.FILES[split] for folder in (data_dir / cls.__name__.lower(), data_dir))
        return [path for path in places if path.is_file()][:1]

    @classmethod
    def local_files(cls, data_dir: str | Path) -> dict[str, list[Path]]:
        found = {split: cls.find(Path(data_dir).expanduser(), split) for split in cls.FILES}
        if missing := dict.fromkeys(cls.FILES[split] for split, files in found.items() if not files):
            raise InputError(
                f"{data_dir}: lacks {', '.join(missing)}. Give the folder of {cls.__name__} as --data_dir."
            )
        return found

    @classmethod
    def locate(cls, data_dir: str | Path | None, downloads: datasets.DownloadManager) -> dict[str, list[Path]]:
        if not data_dir:
            return {split: [cls._download(name, downloads)] for split, name in cls.FILES.items()}
        found = cls.local_files(data_dir)
        for path in dict.fromkeys(file for files in found.values() for file in files):
            if path.name in cls.SHA256 and _sha256(path) != cls.SHA256[path.name]:
                logger.warning("%s differs from the published file, so its scores may not be comparable", path)
        return found

    @classmethod
    def _download(cls, name: str, downloads: datasets.DownloadManager) -> Path:
        if cls.URL is None:
            raise InputError(f"{cls.__name__} cannot be downloaded. {cls.TERMS} Give your own copy as --data_dir.")
        url = f"{cls.URL}/{name}"
        try:
            path = Path(downloads.download(url))
        except Exception as error:  # each HTTP library under `datasets` has its own errors
            raise InputError(
                f"{url}: the download failed ({error}). Fetch it, and give its folder as --data_dir."
            ) from None
        if (digest := _sha256(path)) != cls.SHA256[name]:
            path.unlink()
            raise InputError(f"{url}: its sha256 is {digest}, not {cls.SHA256[name]}. Try again, or use --data_dir.")
        return path

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description=self.__doc__ or "", features=example_features(), citation=self.CITATION, license=self.TERMS
        )

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        return [
            datasets.SplitGenerator(name=split, gen_kwargs={"paths": tuple(paths), "split": split})
            for split, paths in self.locate(self.config.data_dir, dl_manager).items()
        ]

    def _generate_examples(self, paths: tuple[Path, ...], split: str) -> Iterator[tuple[int, Example]]:
        yield from enumerate(example for path in paths for example in self.read(path, split))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
