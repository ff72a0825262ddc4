"""Reading and writing documents. Each format has one module or package."""

from pa_model.formats.file_readers import READ_FORMATS
from pa_model.formats.notes import Notes
from pa_model.formats.reading import read, stream_documents
from pa_model.formats.relation_table import to_frame
from pa_model.formats.writing import WRITE_FORMATS, resolve_output_format, write

__all__ = [
    "READ_FORMATS",
    "WRITE_FORMATS",
    "Notes",
    "read",
    "resolve_output_format",
    "stream_documents",
    "to_frame",
    "write",
]
