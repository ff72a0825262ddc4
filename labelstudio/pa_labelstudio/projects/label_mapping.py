"""Matches the labels of a model or a label file with those of a project's labeling config."""

import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from pa_labelstudio.labeling_config import Label, LabelingConfig, LabelKind
from pa_model.errors import InputError
from pa_model.labels import LabelSet


@dataclass(frozen=True)
class LabelMatch:
    new_names: dict[Label, str]
    """The project's name of each source label that has one."""
    unused: list[Label]
    """The source labels that the project lacks."""
    uncovered: list[Label]
    """The project's labels that the source lacks."""

    @property
    def has_entity_label(self) -> bool:
        return any(label.kind == LabelKind.ENTITY for label in self.new_names)

    def describe_mismatch(self, source_name: str) -> str:
        """Name the labels that do not match, or return "" if all do."""
        sentences = []
        if self.unused:
            sentences.append(f"Only in {source_name}: {_quote_labels(self.unused)}.")
        if self.uncovered:
            sentences.append(f"Only in the project: {_quote_labels(self.uncovered)}.")
        return " ".join(sentences)

    def describe_remedy(self) -> str:
        """Propose `--map` options for labels with similar names, or return "" if none is needed."""
        options = []
        for kind, name in self.unused:
            candidates = {n.casefold(): n for k, n in self.uncovered if k == kind}
            similar = get_close_matches(name.casefold(), candidates, n=1, cutoff=0.4)
            options += [f"--map {shlex.quote(f'{name}={candidates[key]}')}" for key in similar]
        example = f", such as: {' '.join(options)}" if options else "."
        return f"To map labels, connect with --from MODEL --map OLD=NEW{example}" * bool(
            self.unused
        )


def parse_label_mapping(options: Iterable[str]) -> dict[str, str]:
    """Parse the values of `--map`.

    Raises:
        InputError: A value is not `OLD=NEW`, or an old name has two new ones.
    """
    mapping: dict[str, str] = {}
    for option in options:
        old_name, _, new_name = map(str.strip, option.partition("="))
        if not old_name or not new_name:
            raise InputError(f"--map {option!r} is not OLD=NEW, such as --map Peop=PERSON.")
        if mapping.setdefault(old_name, new_name) != new_name:
            raise InputError(f"--map gives {old_name!r} two names. Give it one.")
    return mapping


def match_labels(
    labels: Collection[Label], config: LabelingConfig, mapping: Mapping[str, str]
) -> LabelMatch:
    """Match `labels` with the config's by name, after replacing the keys of `mapping`.

    Raises:
        InputError: A key of `mapping` is not one of `labels`, or its value is not in the config.
    """
    tags = {
        label: config.tags.get(Label(label.kind, mapping.get(label.name, label.name)))
        for label in labels
    }
    new_names = {label: tag.name for label, tag in tags.items() if tag}
    project_labels = sorted({Label(label.kind, tag.name) for label, tag in config.tags.items()})
    for old_name, new_name in mapping.items():
        old_labels = [label for label in labels if label.name == old_name]
        if not old_labels:
            raise InputError(
                f"--map: the model has no label {old_name!r}. It has {_quote_labels(labels)}."
            )
        if new_names.keys().isdisjoint(old_labels):
            kind = old_labels[0].kind
            names = _quote_labels(label for label in project_labels if label.kind == kind)
            raise InputError(
                f"--map: the project has no {kind} label {new_name!r}. It has {names or 'none'}."
            )
    covered = {Label(label.kind, name) for label, name in new_names.items()}
    return LabelMatch(
        new_names=new_names,
        unused=sorted(set(labels).difference(new_names)),
        uncovered=[label for label in project_labels if label not in covered],
    )


def build_labels(entity_names: Iterable[str], relation_names: Iterable[str]) -> list[Label]:
    entity_labels = [Label(LabelKind.ENTITY, name) for name in entity_names]
    return entity_labels + [Label(LabelKind.RELATION, name) for name in relation_names]


def rename_in_label_set(labels: LabelSet, old_labels: Collection[Label], new_name: str) -> LabelSet:
    """Return `labels` with `old_labels` renamed. A merge keeps the definition of `new_name`."""

    def get_name(kind: LabelKind, name: str) -> str:
        return new_name if Label(kind, name) in old_labels else name

    def rename_keys[T](kind: LabelKind, definitions: dict[str, T]) -> dict[str, T]:
        names = [get_name(kind, name) for name in definitions]
        return {n: definitions.get(n, d) for n, d in zip(names, definitions.values(), strict=True)}

    def rename_types(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(get_name(LabelKind.ENTITY, name) for name in names))

    relations = {
        name: r.model_copy(update={"head": rename_types(r.head), "tail": rename_types(r.tail)})
        for name, r in rename_keys(LabelKind.RELATION, labels.relations).items()
    }
    entities = rename_keys(LabelKind.ENTITY, labels.entities)
    return labels.model_copy(update={"entities": entities, "relations": relations})


def _quote_labels(labels: Iterable[Label]) -> str:
    return ", ".join(repr(label.name) for label in labels)
