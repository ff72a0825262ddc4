"""The standoff format of brat and BioNLP: `.ann`, or `.a1` and `.a2`, beside each `.txt` file."""

from pa_model.formats.brat.conventions import ANNOTATION_SUFFIXES
from pa_model.formats.brat.corpus import BratCorpus, list_annotation_files, read_file
from pa_model.formats.brat.writer import write_directory

__all__ = [
    "ANNOTATION_SUFFIXES",
    "BratCorpus",
    "list_annotation_files",
    "read_file",
    "write_directory",
]
