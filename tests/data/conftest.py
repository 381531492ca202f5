import io
import json
import zipfile

import pytest

from zonek.data import read_examples
from zonek.errors import InputError


@pytest.fixture
def write(tmp_path):
    """Saves bytes, text, a list as JSON Lines, or a dict as a zip of files, with no newline translation."""

    def as_bytes(content, encoding):
        if isinstance(content, dict):
            buffer = io.BytesIO()
            with zipfile.ZipFile(buffer, "w") as archive:
                for name, member in content.items():
                    archive.writestr(name, as_bytes(member, encoding))
            return buffer.getvalue()
        if isinstance(content, list):
            content = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in content)
        return content if isinstance(content, bytes) else content.encode(encoding)

    def save(content, name="data.txt", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content, encoding))
        return path

    return save


@pytest.fixture
def read():
    """Each text of a file, followed by its entities as 'surface/label'."""

    def surfaces(path, **options):
        return [
            [example["text"], *(f"{example['text'][e['start'] : e['end']]}/{e['label']}" for e in example["entities"])]
            for example in read_examples(path, **options)
        ]

    return surfaces


@pytest.fixture
def refused():
    def check(path, *parts, **options):
        with pytest.raises(InputError) as error:
            read_examples(path, **options)
        for part in (path.name, *parts):
            assert part in str(error.value)

    return check
