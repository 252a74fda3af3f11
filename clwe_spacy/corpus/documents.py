"""Records and rule labels on spaCy Docs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from clwe_spacy.core.errors import ClweError
from clwe_spacy.corpus.labelling import Rules, choose_rules, label
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.corpus.spacy_docs.conversion import from_docs, store_record, to_cats, to_doc
from clwe_spacy.records.dialogue_context import iter_with_context
from clwe_spacy.records.record import as_label_list
from parsers.options import ReadOptions
from parsers.transcripts.table_rows import DEFAULT_DIALOGUE_NAME
from parsers.transcripts.transcript import retranscribe


def to_docs(records: Records, nlp: Language | None = None, *, own_text: bool = False, **options: Any) -> Iterator[Doc]:
    """Convert records to Docs, without running any pipe.

    Args:
        records: Records, or any source that `read` accepts.
        nlp: The pipeline whose tokenizer is used. Defaults to a blank one for each record's language.
        own_text: Whether to use the text that models read, which excludes a merged answer.
        **options: The options of `read`, such as `lang`, `split` and `text_column`.

    Yields:
        Docs with `doc.cats["task:label"] == 1` for each label, the mark-up in `doc.spans["sc"]` and, for an
        utterance, `doc._.context`.

    >>> next(to_docs("examples/reviews.csv", lang="fr")).cats
    {'sentiment:positive': 1.0}
    """
    if not Doc.has_extension("context"):
        Doc.set_extension("context", default=None)
    for record, context in iter_with_context(as_records(records, **options)):
        doc_record = replace(record, text=record.own_text) if own_text else record
        doc = to_doc(doc_record, nlp.make_doc if nlp else None)
        if context is not None:
            doc._.context = context
        doc.cats = to_cats(record, {task: as_label_list(record.labels.get(task)) for task in record.labels})
        yield doc


def label_docs(
    docs: Iterable[Doc], rules: Rules = "thesis", *, speakers: Sequence[str] | None = None, **options: Any
) -> list[Doc]:
    """Label the Docs of a dialogue by rules, in place.

    Args:
        docs: The utterances in order. Docs from `to_docs` carry their speakers and laughter.
        rules: A rule set or its name, as for `label`.
        speakers: For other Docs, each one's speaker.
        **options: How laughter is marked in the texts: `laughter_marks=[...]` or `markup="duel"`.

    Returns:
        The Docs, with the labels in `cats`. A Doc that a rule merges into another gets none.

    >>> import spacy
    >>> docs = spacy.blank("en").pipe(["the dog drives", "[laughs]"])
    >>> label_docs(docs, speakers=["Ann", "Bob"], laughter_marks=["[laughs]"])[0].cats["humour:humorous"]
    1.0
    """
    docs, rule_set, read_options = list(docs), choose_rules(rules), ReadOptions.from_keywords(**options)
    records = list(from_docs(docs))
    if speakers is not None and len(speakers) != len(docs):
        raise ClweError(f"speakers must have one entry for each of the {len(docs):,} Docs, got {len(speakers):,}.")
    for record, speaker in zip(records, speakers or (), strict=False):
        record.speaker, record.dialogue = speaker, record.dialogue or DEFAULT_DIALOGUE_NAME
    for record in records:
        retranscribe(record, read_options)
    task, labelled_records = rule_set.task, {record.id: record for record in label(records, rule_set)}
    task_labels = {label for record in labelled_records.values() for label in as_label_list(record.labels.get(task))}
    task_labels = task_labels.union(*map(as_label_list, rule_set.labels_by_rule.values()))
    for doc, record in zip(docs, records, strict=True):
        doc.cats = {key: value for key, value in doc.cats.items() if not key.startswith(f"{task}:")}
        for name in ("labels", "rules"):
            getattr(record, name).pop(task, None)
            if record.id in labelled_records and task in getattr(labelled_records[record.id], name):
                getattr(record, name)[task] = getattr(labelled_records[record.id], name)[task]
        doc.cats.update(to_cats(record, {task: sorted(task_labels)}))
        store_record(doc, record)
    return docs
