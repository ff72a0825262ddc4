"""How arcloop stores what brat has no syntax for. The reader and the writer share these."""

import re
from urllib.parse import quote, unquote

ANNOTATION_SUFFIXES = (".ann", ".a1", ".a2")
CONFIGURATION_FILE = "annotation.conf"
ENTITY_ONLY_COMMENT = "# Relations are not annotated in: "
"""Starts a line of the configuration file that names an `.ann` file."""

_UNLABELED_RELATION = "UNLABELLED"
_UNSAFE_IN_LABEL = re.compile(r"\s|%(?=[0-9A-Fa-f]{2})")


def encode_label(label: str | None) -> str:
    """Return `label` as a brat type, which is required and is one word."""
    if label == _UNLABELED_RELATION:
        return f"%{ord(label[0]):X}{label[1:]}"
    return _UNSAFE_IN_LABEL.sub(lambda match: quote(match[0]), label or _UNLABELED_RELATION)


def decode_relation_label(brat_type: str) -> str | None:
    return None if brat_type == _UNLABELED_RELATION else unquote(brat_type)
