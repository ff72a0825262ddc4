"""Unpacks zip archives, within limits that are checked before anything is written."""

import lzma
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile, ZipInfo, is_zipfile

from pa_model.errors import InputError
from pa_model.formats.files import describe_source, open_binary
from pa_model.formats.notes import quote_text

MAX_ARCHIVE_BYTES = 2 * 10**9
MAX_ARCHIVE_FILES = 100_000
MAX_OFFICE_XML_BYTES = 500 * 10**6
"""For the XML in a Word or Excel file, which is parsed in memory."""

_ENCRYPTED_FLAG = 0x1
_ZIP_ERRORS = (BadZipFile, EOFError, NotImplementedError, ValueError, zlib.error, lzma.LZMAError)


@contextmanager
def extract_archive(path: Path) -> Iterator[Path]:
    """Yield a temporary directory with the files of the zip archive at `path`.

    Raises:
        InputError: The archive is damaged, encrypted or too large, or a file cannot be unpacked.
    """
    with TemporaryDirectory(prefix="arcloop-archive-") as directory:
        with open_binary(path) as file, _translate_zip_errors(path), ZipFile(file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check_members(members, path)
            for member in members:
                _extract_member(archive, member, Path(directory), path)
        yield Path(directory)


def load_office_file(path: Path) -> BytesIO:
    """Return the content of a Word or Excel file, which is usually a zip archive of XML.

    Raises:
        InputError: The file cannot be read, or its XML exceeds `MAX_OFFICE_XML_BYTES`.
    """
    with open_binary(path) as file:
        content = BytesIO(file.read())
    if is_zipfile(content):
        with _translate_zip_errors(path), ZipFile(content) as archive:
            size = sum(m.file_size for m in archive.infolist() if "/media/" not in m.filename)
        if size > MAX_OFFICE_XML_BYTES:
            raise InputError(
                f"{describe_source(path)} unpacks to {size // 10**6:,} MB; the maximum is "
                f"{MAX_OFFICE_XML_BYTES // 10**6:,} MB. Split the file."
            )
    content.seek(0)
    return content


def _check_members(members: list[ZipInfo], path: Path) -> None:
    # zipfile never returns more than a member's declared size.
    size = sum(member.file_size for member in members)
    if size > MAX_ARCHIVE_BYTES or len(members) > MAX_ARCHIVE_FILES:
        raise InputError(
            f"{path} unpacks to {size // 10**6:,} MB in {len(members):,} files; the maximum is "
            f"{MAX_ARCHIVE_BYTES // 10**6:,} MB in {MAX_ARCHIVE_FILES:,} files. Unpack it, and "
            "pass the directory."
        )
    if any(member.flag_bits & _ENCRYPTED_FLAG for member in members):
        raise InputError(f"{path} is protected by a password. Unpack it, and pass the directory.")


def _extract_member(archive: ZipFile, member: ZipInfo, directory: Path, path: Path) -> None:
    # Some Windows programs separate directories with backslashes.
    name = PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))
    location = f"{path}, file {quote_text(member.filename, 100)}"
    if ".." in name.parts:
        raise InputError(f"{location}: its path leaves the archive. Create the archive again.")
    try:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as source, (directory / name).open("xb") as target:
            shutil.copyfileobj(source, target)
    except OSError as error:
        raise InputError(
            f"{location} cannot be unpacked: {error.strerror or error}. Unpack the archive, and "
            "pass the directory."
        ) from None


@contextmanager
def _translate_zip_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except _ZIP_ERRORS as error:
        raise InputError(
            f"{describe_source(path)} is not a readable zip archive ({error}). Create or download "
            "it again."
        ) from None
