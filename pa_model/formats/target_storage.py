"""Label Studio's target storage: one file for each annotation, with its task nested in it."""

from collections.abc import Iterable, Iterator

from pa_model.document import Document
from pa_model.formats.label_studio.tasks import LabelStudioReader
from pa_model.formats.records import Json, Record, RecordReader, RecordSchema

_TASK_FIELDS = ("id", "data", "meta")


class _StoredTask(RecordSchema):
    id: int | str
    data: Json


class _StoredAnnotation(RecordSchema):
    format_name = "Label Studio's target storage"

    task: _StoredTask


class TargetStorageReader(RecordReader):
    """Groups the annotations by task, and reads those tasks as an export."""

    def matches_record(self, fields: Json) -> bool:
        return "result" in fields and isinstance(fields.get("task"), dict)

    def read_records(self, records: Iterable[Record]) -> Iterator[Document]:
        self._tasks: dict[int | str, Record] = {}
        for record in records:
            with self.context.handle_record_error():
                self.parse_record(record)
        tasks = list(self._tasks.values())
        return LabelStudioReader(self.context, tasks).read_records(tasks)

    def parse_record(self, record: Record) -> None:
        location, fields = record
        task_id = _StoredAnnotation.parse_fields(fields, location).task.id
        task = {name: value for name, value in fields["task"].items() if name in _TASK_FIELDS}
        stored = self._tasks.setdefault(task_id, Record(location, task | {"annotations": []}))
        stored.fields["annotations"].append(fields | {"task": task_id})
