"""One pass over the sources: selection of files and formats, assignment of ids, and the final summary."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.streams import Inputs, RecordStream, check_not_being_written
from clwe_spacy.records.record import Record
from parsers.files import STANDARD_INPUT, InputFile, is_container, spool_standard_input, walk_files
from parsers.formats import CORPUS, FORMATS, RANKS, Format, detect_format, get_format_rank, is_side_file
from parsers.ids import IdMaker
from parsers.options import ReadOptions
from parsers.spool import Spool
from parsers.tools.argilla import apply_responses
from parsers.tools.doccano import merge_member_files
from parsers.validation import describe_markup_faults, validate_records

_MAX_LISTED_FAULTS = 5
_MAX_LISTED_FILES = 20
_MAX_LISTED_TIERS = 40  # enough to find the intended name among them


class ReadRun(RecordStream):
    """The records of `sources`, which are pairs of a stated language and a path, or else of `rows` in memory."""

    def __init__(
        self,
        options: ReadOptions,
        sources: Sequence[tuple[str | None, Path]] = (),
        rows: Iterator[Record] | None = None,
    ) -> None:
        self._options = options
        self._record_count = self._no_split_count = self._no_text_count = self._faulty_record_count = 0
        self._markup_faults: list[str] = []
        self._file_errors: list[str] = []
        if rows is None:
            files = self._read_sources(sources)
            is_single_file = len(sources) == 1 and not is_container(sources[0][1])  # it streams, whatever its columns
            record_groups = files if is_single_file else merge_member_files(files, options)
            records: Iterator[Record] = chain.from_iterable(record_groups)
        else:
            records = validate_records(apply_responses(rows, None, options), None, options, is_corpus=False)
        inputs = Inputs((path for _, path in sources), options.headers, options.languages)
        super().__init__(self._finalize_records(records), inputs)

    def _finalize_records(self, records: Iterator[Record]) -> Iterator[Record]:
        """Yield `records` with ids, and report the summary after the last."""
        with closing(IdMaker()) as make_id:
            for record in records:
                record.id = record.id or make_id(record)
                if "faults" in record.meta and record.faults:
                    self._markup_faults += describe_markup_faults(record)[
                        : _MAX_LISTED_FAULTS - len(self._markup_faults)
                    ]
                    self._faulty_record_count += 1
                self._record_count += 1
                self._no_split_count += "split" not in record.meta
                self._no_text_count += not record.text and not record.in_dialogue
                yield record
        self._report_summary()

    def _read_sources(self, sources: Sequence[tuple[str | None, Path]]) -> Iterator[Iterator[Record]]:
        """Yield the records of each file. They must be consumed before the next file is requested."""
        options, visited = self._options, set()
        for lang, path in sources:
            options.select_languages(lang or options.lang)
            for file in self._iter_files(path):
                key = (os.path.realpath(file.path), *options.languages)
                if key in visited:
                    options.exclusion_counts["file[s] named twice"] += 1
                    continue
                visited.add(key)
                check_not_being_written(file.path)
                file = replace(file, encoding=options.encoding)
                yield self._read_file_or_skip(file) if options.skip_bad else self._read_file(file)

    def _iter_files(self, path: Path) -> Iterator[InputFile]:
        if path == STANDARD_INPUT:
            with spool_standard_input() as file:
                yield file
        elif is_container(path):
            yield from self._iter_container_files(path)
        else:
            yield InputFile.from_path(path)

    def _iter_container_files(self, path: Path) -> Iterator[InputFile]:
        """Yield the files of the lowest rank, or of the requested format. If none has its extension, all are read."""
        filters: list[Callable[[InputFile], bool]]
        if format := FORMATS.get(self._options.format or ""):
            filters = [lambda file: _has_format(file, format), lambda file: not is_side_file(file)]
        else:
            filters = [partial(_has_rank, rank) for rank in RANKS]
        for is_selected in filters:
            skipped_names, has_match = [], False
            for file in walk_files(path):
                if is_selected(file):
                    has_match = True
                    yield file
                else:
                    skipped_names.append("/".join(file.relative_parts))
            listing = _format_list(skipped_names, _MAX_LISTED_FILES)
            if has_match:
                if skipped_names:
                    log.info("%s: skipped %s: %s", path, format_count(len(skipped_names), "other file[s]"), listing)
                return
        advice = " To read files with other extensions, pass --input-format." if skipped_names else ""
        raise ClweError(f"there is no file in a supported format. It holds: {listing}.{advice}", path)

    def _read_file(self, file: InputFile) -> Iterator[Record]:
        options = self._options
        if not (format := FORMATS[options.format] if options.format else detect_format(file)):
            advice = f"Choose with --input-format: {', '.join(FORMATS)}."
            raise ClweError(f"the extension names no format. {advice}", file.path)
        records = format.load_function(format.reader)(file, options)
        if format.rank != CORPUS:
            records = apply_responses(records, file.path, options)
        return validate_records(records, file, options, is_corpus=format.rank == CORPUS)

    def _read_file_or_skip(self, file: InputFile) -> Iterator[Record]:
        """Yield all records of `file`, or none if reading it fails."""
        with Spool() as spool:
            try:
                spool.extend_records(self._read_file(file))
            except (ClweError, PermissionError) as error:
                self._file_errors.append(str(error))
                return
            yield from spool

    def _report_summary(self) -> None:
        options = self._options
        exclusions = "; ".join(
            format_count(count, template) for template, count in options.exclusion_counts.items() if count
        )
        if self._file_errors:
            warn("\n  ".join([f"skipped {format_count(len(self._file_errors), 'bad file[s]')}:", *self._file_errors]))
        if not self._record_count and (exclusions or self._file_errors):
            advice = " Change --lang or --split." if options.languages or options.splits else ""
            raise ClweError(f"no record is left to read. Left out: {exclusions or 'the bad files'}.{advice}")
        self._check_tier_names()
        if exclusions:
            log.info("left out: %s", exclusions)
        if not self._record_count and options.key == "text":
            warn("the input holds no records.")
        if self._no_text_count and options.key == "text" and not options.reads_ratings:
            warn(format_count(self._no_text_count, "record[s] [has|have] no text; [it is|they are] kept."))
        if options.splits and self._no_split_count:
            warn(format_count(self._no_split_count, "record[s] belong[s|] to no split, and [is|are all] read."))
        if self._markup_faults:
            template = "utterance[s] [has|have] broken mark-up; [its|their] words are kept"
            heading = f"{format_count(self._faulty_record_count, template)}. `clwe inspect` lists all; the first are:"
            warn("\n  ".join([heading, *self._markup_faults]))

    def _check_tier_names(self) -> None:
        options = self._options
        if options.reads_ratings or not options.tier_names:  # each rater's file has only some of the tiers
            return
        requested_names = [*options.speaker_tiers, *options.laughter_tiers, *options.label_tiers]
        if missing_names := [name for name in requested_names if name not in options.matched_tier_patterns]:
            listing = _format_list([repr(name) for name in sorted(options.tier_names)], _MAX_LISTED_TIERS)
            raise ClweError(
                f"no tier is named {' or '.join(missing_names)}. The tiers are: {listing}. "
                "Check --speaker-tier, --laughter-tier and --label-tier."
            )


def _has_rank(rank: int, file: InputFile) -> bool:
    return get_format_rank(file) == rank


def _has_format(file: InputFile, format: Format) -> bool:
    """A corpus's side files may share its extension, so its signature must match too."""
    if format.rank == CORPUS and format.signature:
        return detect_format(file) is format
    return format.accepts_name(file.name)


def _format_list(items: list[str], max_items: int) -> str:
    remainder = [f"and {len(items) - max_items:,} more"] if len(items) > max_items else []
    return ", ".join(items[:max_items] + remainder) or "nothing"
