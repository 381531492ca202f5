"""The files behind a path: itself, or those of a folder or an archive."""

import gzip
import io
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePath

from zonek.data.text import read_bytes
from zonek.errors import InputError


def files_in(path: Path) -> dict[str, bytes]:
    """Contents by the name to show in messages, in order of name."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and not _is_clutter(file.relative_to(path)))
        return {str(file): read_bytes(file) for file in files}
    data = read_bytes(path)
    try:
        if data.startswith(b"PK\x03\x04"):
            return _members(zipfile.ZipFile(io.BytesIO(data)), path)
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        if data.startswith((b"ustar\0", b"ustar  \0"), 257):  # brat offers a collection as .tar.gz
            return _tar_members(data, path)
    except (zipfile.BadZipFile, tarfile.TarError, OSError, EOFError, RuntimeError, zlib.error) as error:
        raise InputError(f"{path}: the archive cannot be opened ({error}). Unpack it, or download it again.") from None
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise _office_file(path)
    return {str(path): data}


def _members(archive: zipfile.ZipFile, path: Path) -> dict[str, bytes]:
    names = sorted(archive.namelist())
    if "[Content_Types].xml" in names:
        raise _office_file(path)
    wanted = (name for name in names if not name.endswith("/") and not _is_clutter(PurePath(name)))
    return {f"{path}/{name}": archive.read(name) for name in wanted}


def _tar_members(data: bytes, path: Path) -> dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        files = {PurePath(member.name): archive.extractfile(member) for member in archive if member.isfile()}
        return {f"{path}/{name}": file.read() for name, file in sorted(files.items()) if file and not _is_clutter(name)}


def _is_clutter(path: PurePath) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
    named = path.name.lower() in ("thumbs.db", "desktop.ini", "readme", "readme.txt", "license", "label_config.json")
    return hidden or named or path.suffix in (".conf", ".md")


def _office_file(path: Path) -> InputError:
    return InputError(f'{path}: this is an Excel or Word file. Save it as "CSV UTF-8" or as plain text.')
