"""The agreement report. Its fields are those of `arcloop agreement --json`."""

from pydantic import BaseModel, computed_field

from pa_model.evaluation.counts import Counts
from pa_model.evaluation.differences import DifferenceType
from pa_model.evaluation.items import Item, Segment, describe_item
from pa_model.schema import LabelKind

type AnnotatorId = int | str
type TaskId = int | str


class AgreementScores(BaseModel):
    """F1 pooled over pairs of annotations. Without any item of a kind, its F1 is 1."""

    task_count: int = 0
    """The tasks that were compared."""
    entities: Counts = Counts()
    relations: Counts = Counts()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def entity_f1(self) -> float:
        return 1.0 if self.entities.is_empty else self.entities.f1

    @computed_field  # type: ignore[prop-decorator]
    @property
    def relation_f1(self) -> float:
        return 1.0 if self.relations.is_empty else self.relations.f1


class AnnotatorAgreement(AgreementScores):
    """One annotator, as `predicted`, against each other annotator of the same tasks, as `gold`."""

    id: AnnotatorId
    name: str


class PairAgreement(AgreementScores):
    ids: tuple[AnnotatorId, AnnotatorId]


class LabelAgreement(BaseModel):
    kind: LabelKind
    label: str | None
    count: int
    """The label's items on both sides of all compared pairs."""
    f1: float


class Confusion(BaseModel):
    """Two labels that were given to one item, or one label that was given in both directions."""

    kind: LabelKind
    type: DifferenceType
    labels: tuple[str | None, str | None]
    count: int


class Variant(BaseModel):
    item: Item | None
    """None for the annotators who lack the other variant's item."""
    annotator_ids: list[AnnotatorId]


class Disagreement(BaseModel):
    task_id: TaskId
    kind: LabelKind
    type: DifferenceType
    variants: list[Variant]
    """Two variants, the more frequent first."""
    passage: tuple[Segment, ...]


class AgreementReport(AgreementScores):
    annotators: list[AnnotatorAgreement] = []
    """By relation F1 and then entity F1, the highest first."""
    uncompared_annotators: list[str] = []
    """The names of those who share no task with another annotator."""
    pairs: list[PairAgreement] = []
    labels: list[LabelAgreement] = []
    """Entities before relations, the lowest F1 first."""
    confusions: list[Confusion] = []
    """The most frequent first."""
    disagreement_count: int = 0
    disagreements: list[Disagreement] = []

    def get_name(self, annotator_id: AnnotatorId) -> str:
        return next(annotator.name for annotator in self.annotators if annotator.id == annotator_id)

    def describe_variant(self, variant: Variant) -> str:
        """Return `ann, bob: Oswald → Kill → Kennedy`, as plain text."""
        names = ", ".join(map(self.get_name, variant.annotator_ids))
        return f"{names}: {describe_item(variant.item) if variant.item else 'not annotated'}"


def describe_confusion(confusion: Confusion) -> str:
    first, second = (label or "(no label)" for label in confusion.labels)
    is_reversal = confusion.type is DifferenceType.DIRECTION
    return f"{first}, reversed" if is_reversal else f"{first} / {second}"
