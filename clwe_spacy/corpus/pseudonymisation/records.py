"""`pseudonymise_records`: collects the names in a corpus, replaces them and reports the counts."""

import os
from collections.abc import Iterable, Iterator, Sequence
from email.utils import getaddresses
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.outputs import check_output
from clwe_spacy.corpus.pseudonymisation.mapping import read_mapping, write_mapping
from clwe_spacy.corpus.pseudonymisation.pseudonyms import MAIL, PERSON, PHONE, PSEUDONYM, PseudonymTable, count_by_kind
from clwe_spacy.corpus.pseudonymisation.rewriting import RecordRewriter
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.corpus.streams import get_source_paths
from clwe_spacy.records.record import Record
from clwe_spacy.records.utterance import AUDIENCE
from clwe_spacy.text.decoding import decode_bytes

if TYPE_CHECKING:
    from spacy.language import Language

# Column names, in lower case and with only their letters.
_PERSON_COLUMNS = frozenset(
    ("speaker", "participant", "author", "reviewer", "sender", "recipient", "user", "username")
    + ("realname", "displayname", "firstname", "lastname", "fullname", "surname")
)
_NAME_COLUMNS = _PERSON_COLUMNS | {"from", "to", "cc"}  # mail headers count only with a display name
_ALIAS_KEYS = ("real_name", "display_name")  # further names of an utterance's speaker, as in Slack
_PERSON_ENTITY_LABELS = frozenset(("PER", "PERSON", "PRS", "PS", "persName"))  # in spaCy's trained pipelines
_NOUN_BY_KIND = {PERSON: "name[s]", MAIL: "mail address[|es]", PHONE: "phone number[s]"}


def pseudonymise_records(
    records: Records,
    *,
    names: Iterable[str] | PathLike = (),
    mapping: PathLike | None = None,
    pipeline: Any = None,
    **options: Any,
) -> list[Record]:
    """Replace speakers, names, mail addresses and phone numbers with the same pseudonyms in every field.

    A name is found only if it is a speaker's, is in a column such as `author`, is in `names` or is found by `pipeline`.

    Args:
        records: Sources, records, Docs or a data frame. They are not modified.
        names: Further names, or the path of a file with one on each line.
        mapping: A `.csv` or `.json` file that receives each original with its pseudonym. An existing one is applied
            and extended. If None, the mapping is not stored.
        pipeline: A spaCy pipeline, or its name or path. The persons among its entities are replaced too.
        **options: The reading options of `read`, such as `lang` and `columns`.

    Returns:
        Pseudonymised copies of the records, in input order.

    >>> record = Record("Ask Tom or anna@example.org", meta={"dialogue": "d1", "speaker": "Anna"})
    >>> [result] = pseudonymise_records([record], names=["Tom"])
    >>> result.speaker, result.text
    ('PersonA', 'Ask PersonB or MailA')
    """
    stream, known_pseudonyms = as_records(records, **options), {}
    if mapping is not None:
        known_pseudonyms = read_mapping(Path(mapping))
        check_output(mapping, [*get_source_paths(stream), *get_source_paths(names)])
    if isinstance(names, str | os.PathLike):
        names = decode_bytes(Path(names).read_bytes(), names).splitlines()
    nlp = None if pipeline is None else _load_pipeline(pipeline)
    originals = list(stream)
    utterances = [part for record in originals for part in (record, *(record.utterances() if record.parts else ()))]

    reserved = (match[0] for item in utterances for match in PSEUDONYM.finditer(f"{item.text} {item.meta}"))
    table = PseudonymTable(known_pseudonyms, reserved)
    speakers = dict.fromkeys(item.speaker for item in utterances if item.speaker and item.speaker != AUDIENCE)
    table.add_names(speakers, dict.fromkeys(_iter_speaker_aliases(utterances)))
    other_names = [*names, *(name for item in utterances for name in _iter_column_names([item.columns, item.cause]))]
    other_names += _find_person_entities(utterances, nlp) if nlp else []
    distinct_names = dict.fromkeys(name.strip() for name in other_names if name != AUDIENCE)
    table.add_names(name for name in distinct_names if " " in name)  # first, so that "Tom" joins "Tom Jones"
    table.add_names(distinct_names)

    rewriter = RecordRewriter(table)
    results = [rewriter.rewrite_record(record) for record in originals]
    if mapping is not None:
        write_mapping(table.mapping, Path(mapping))
    _log_summary(rewriter, has_pipeline=nlp is not None)
    return results


def _iter_speaker_aliases(utterances: Iterable[Record]) -> Iterator[tuple[str, str]]:
    for utterance in utterances:
        for key in _ALIAS_KEYS:
            if isinstance(alias := utterance.meta.get(key), str) and utterance.speaker:
                yield utterance.speaker, alias


@lru_cache
def _normalize_column_name(key: Any) -> str:
    return "".join(filter(str.isalpha, str(key))).lower()


def _iter_column_names(value: Any, column: str = "") -> Iterator[str]:
    """Yield the names in the person columns and mail headers of `value`, at any depth."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _iter_column_names(item, _normalize_column_name(key))
    elif isinstance(value, list):
        for item in value:
            yield from _iter_column_names(item, column)
    elif isinstance(value, str) and column in _NAME_COLUMNS:
        if "<" in value and "@" in value:
            yield from (display_name for display_name, _ in getaddresses([value], strict=False))
        elif column in _PERSON_COLUMNS:
            yield value


def _load_pipeline(pipeline: Language | PathLike) -> Language:
    import spacy

    try:
        nlp = spacy.load(os.fspath(pipeline)) if isinstance(pipeline, str | os.PathLike) else pipeline
    except OSError as error:
        raise ClweError(f"the spaCy pipeline {str(pipeline)!r} cannot be loaded: {error}") from error
    if _PERSON_ENTITY_LABELS.isdisjoint(label for labels in nlp.pipe_labels.values() for label in labels):
        raise ClweError(f"the pipeline has none of the entity labels {', '.join(sorted(_PERSON_ENTITY_LABELS))}.")
    return nlp


def _find_person_entities(records: Sequence[Record], nlp: Language) -> list[str]:
    docs = nlp.pipe(dict.fromkeys(record.text for record in records))
    return [entity.text for doc in docs for entity in doc.ents if entity.label_ in _PERSON_ENTITY_LABELS]


def _log_summary(rewriter: RecordRewriter, *, has_pipeline: bool) -> None:
    distinct_counts, text_counts = count_by_kind(rewriter.used_pseudonyms), count_by_kind(rewriter.counts.elements())
    for kind, noun in _NOUN_BY_KIND.items():
        occurrences = format_count(text_counts[kind], "time[s]")
        log.info("replaced %s, %s in the texts", format_count(distinct_counts[kind], noun), occurrences)
    advice = "" if has_pipeline else " or a spaCy pipeline's NER (--pipeline)"
    log.info("other names are still there: they need a list (--names)%s. Read the output before sharing it.", advice)
