"""The reader `clwe_spacy.Corpus.v1`: any supported source as spaCy training examples."""

from collections.abc import Iterator
from typing import Any

from spacy.language import Language
from spacy.training import Example

from clwe_spacy.components import extensions
from clwe_spacy.components.doc_text import set_language
from clwe_spacy.components.training import GROUP_KEY
from clwe_spacy.core.errors import ClweError
from clwe_spacy.corpus.examples import as_examples
from clwe_spacy.corpus.sources import read
from clwe_spacy.corpus.spacy_docs.conversion import to_cats
from clwe_spacy.doc_annotations import NUMERIC_CAT_SUFFIX
from clwe_spacy.records.record import Record, as_label_list


class Corpus:
    """Cats are named `task:label`. A number is `task:value`. Each Doc has its language and dialogue context."""

    def __init__(self, path: str | list[str] | None, numeric: bool = False, **options: Any) -> None:
        self.path, self.numeric, self.options = path, numeric, options
        self._examples: list[Example] | None = None

    def __call__(self, nlp: Language) -> Iterator[Example]:
        if self._examples is None:
            self._examples = list(self._read_examples(nlp))
        return iter(self._examples)

    def _select_tasks(self, record: Record) -> list[str]:
        return [task for task in record.labels if self.options.get("task") in (None, task)]

    def _read_examples(self, nlp: Language) -> Iterator[Example]:
        if self.path is None:
            raise ClweError("the corpus has no path. Give --paths.train and --paths.dev.")
        extensions.register_extensions()
        examples = [example for example in as_examples(read(self.path, **self.options)) if example[0].labels]
        labels_by_task: dict[str, set[str]] = {}
        for record, _ in examples:
            for task, label in record.labels.items():
                labels_by_task.setdefault(task, set()).update(as_label_list(label))
        for record, context in examples:
            doc = nlp.make_doc(record.own_text)
            reference = doc.copy()
            if self.numeric:
                reference.cats = {
                    f"{task}:{NUMERIC_CAT_SUFFIX}": record.number(task) for task in self._select_tasks(record)
                }
            else:
                reference.cats = to_cats(record, {task: sorted(labels_by_task[task]) for task in record.labels})
            reference.user_data[GROUP_KEY] = record.group
            if record.lang not in (None, nlp.lang):
                set_language(doc, record.lang)
            doc._.context = context
            yield Example(doc, reference)
