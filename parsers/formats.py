"""The registry of file formats. To add a format, write its reader or writer and add an entry to `FORMATS`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from pkgutil import resolve_name
from typing import Any

from parsers.files import InputFile

# Ranks. A directory or archive yields only its files of the lowest rank present, so a corpus's README is skipped.
CORPUS = 0
DATA = 1
FALLBACK = 2
RANKS = (CORPUS, DATA, FALLBACK)


@dataclass(frozen=True)
class Format:
    """A file format. Its functions are imported on demand, and are named `function` or `other.module:function`.

    Attributes:
        suffixes: The extensions that are read and written.
        module: The module of the functions that name none.
        reader: `(file: InputFile, options: ReadOptions) -> Iterator[Record]`. A reader of rank CORPUS must return
            correctly typed meta fields; `parsers.validation` checks those of other readers.
        writer: `(records, path, task)`, or `(table, path)` if `is_table`. `path` is a temporary file.
        rank: The precedence within a directory or archive.
        signature: A pattern for `InputFile.read_head()`. Among the formats of one suffix, the first that matches
            is chosen, or else the first without a signature.
        directory_writer: `(records, task, directory) -> Iterator[(file name, text or bytes)]`, for a format with one
            dialogue per file. It is used if the output path lacks the format's suffix.
        replacement_check: `(existing_path, new_path)`. Raises ClweError if replacing the output would lose data.
        tier_loader: `(file: InputFile) -> Transcript`, for transcript formats.
        read_only_suffixes: Further extensions that are read but not written.
    """

    suffixes: tuple[str, ...]
    module: str
    reader: str
    writer: str = ""
    rank: int = DATA
    signature: bytes = b""
    is_table: bool = False
    directory_writer: str = ""
    replacement_check: str = ""
    tier_loader: str = ""
    read_only_suffixes: tuple[str, ...] = ()

    def load_function(self, name: str) -> Callable[..., Any]:
        return resolve_name(name if ":" in name else f"{self.module}:{name}")

    def accepts_name(self, name: PurePath) -> bool:
        """Return whether `name` has one of the format's extensions. A format without extensions accepts any."""
        return not self.suffixes or name.suffix.lower() in (*self.suffixes, *self.read_only_suffixes)

    def is_directory_output(self, path: PurePath) -> bool:
        return bool(self.directory_writer) and path.suffix.lower() not in self.suffixes


def _make_transcript_format(suffix: str, loader: str, *, writer_module: str = "", signature: bytes = b"") -> Format:
    """`loader` and `writer_module` are relative to `parsers.transcripts`."""
    package = "parsers.transcripts"
    writer, directory_writer, replacement_check = (
        f"{package}.{writer_module}:{name}" if writer_module else "" for name in ("write", "files", "check_replaceable")
    )
    return Format(
        (suffix,),
        f"{package}.dialogue",
        "read_dialogue",
        writer,
        CORPUS,
        signature,
        directory_writer=directory_writer,
        replacement_check=replacement_check,
        tier_loader=f"{package}.{loader}",
    )


# One object with a list of timed segments, or with a text that fills the head, as an hour of speech does.
_WHISPER_SIGNATURE = (
    rb'(?s)\A\{(?:.*?"(?:segments|transcription|chunks)"\s*:\s*\[\s*\{.{0,400}?"(?:start|timestamps?)"\s*:'
    rb'|\s*"text"\s*:\s*"",\s*"segments"'
    rb'|[^{\[]{0,200}?"text"\s*:\s*"(?:[^"\\]|\\.)*+.{0,500}\Z(?<=.{60000}))'
)
_DIGIT = rb"(?:\d|\xd9[\xa0-\xa9]|\xdb[\xb0-\xb9]|\xe0[\xa5\xa7][\xa6-\xaf])"  # also Arabic, Persian and Indic
# A date and a time, then " - " on Android or "] " on iOS (": " before 2018), and a sender on one of the first lines.
_WHATSAPP_SIGNATURE = (
    rb"\A[^\w\s\[]{0,6}(\[)?(?:(#{4})|##?)(?:(?:\xe2\x80\x8f)?[./-] ?#{1,4}){2}[^\d\n]{1,14}##?[:.]##(?:[:.]##)?"
    rb"[^\d\n]{0,20}?(?(1)\] |(?: - |(?(2)(?!)|: )))(?s:.{0,2000}?): "
).replace(b"#", _DIGIT)
_ZOOM_SIGNATURE = (
    r"\A(?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d(?:\t[^\t\n]{1,100}:\t|\s{1,3}"
    r"(?:From|Von|De|Da|Van|От|Від|開始|발신자|[^\n]{1,200} (?:对|對|到)) [^\n]{1,200}:)"
).encode()
# Prodigy's hashes, or an answer about a label on a line that is not a serialized Record.
_PRODIGY_SIGNATURE = (
    rb'"_(?:task|input)_hash"\s*:'
    rb'|(?m:^)(?!.*"labels"\s*:\s*\{)(?=.*"(?:label|accept)"\s*:).*"answer"\s*:\s*"(?:accept|reject|ignore)"'
)
_LABEL_STUDIO_SIGNATURE = rb"(?im)^(?=.*annotation.id).*annotator"  # a header, in any order and below any title
# An envelope line and a header. Mailing list archives are named `.txt`; mail programs use no extension.
_MBOX_SIGNATURE = rb"\AFrom \S+ [^\r\n]*\d\d:\d\d[^\r\n]*[\r\n]+[\w-]+:"
# A list of messages with Slack's timestamps.
_SLACK_SIGNATURE = rb'(?s)\A\[\s*\{(?=.*?"type"\s*:\s*"message")(?=.*?"ts"\s*:\s*"\d+\.\d+")'
# The files beside the data of a Hugging Face dataset: by name, a pattern for the head.
_SIDE_FILE_SIGNATURES = {
    "dataset_dict.json": rb'"splits"',
    "dataset_info.json": rb'"features"',
    "dataset_infos.json": rb'"features"',
    "state.json": rb'"_data_files"',
}
_ARROW_CACHE_NAME = re.compile(r"cache-[0-9a-f]{16}\w*\.arrow")  # Dataset.map writes these copies beside the data

FORMATS = {
    # Tables
    "jsonl": Format((".jsonl", ".ndjson"), "parsers.tables.jsonl", "read_jsonl", "write_jsonl"),
    "csv": Format((".csv",), "parsers.tables.delimited", "read_delimited", "write_csv", is_table=True),
    "tsv": Format((".tsv", ".tab"), "parsers.tables.delimited", "read_delimited", "write_tsv", is_table=True),
    "excel": Format(
        (".xlsx",),
        "parsers.tables.excel",
        "read_excel",
        "parsers.tables.excel_writing:write_excel",
        is_table=True,
        read_only_suffixes=(".xlsm", ".xls", ".ods"),
    ),
    "parquet": Format(
        (".parquet",),
        "parsers.tables.parquet",
        "read_parquet",
        "parsers.tables.parquet_writing:write_parquet",
        is_table=True,
    ),
    "arrow": Format((".arrow", ".feather"), "parsers.tables.parquet", "read_arrow"),
    "docbin": Format((".spacy",), "clwe_spacy.corpus.spacy_docs.docbin", "read_docbin", "write_docbin"),
    # Annotation tools
    "labelstudio": Format((".json",), "parsers.tools.label_studio", "read_json", "write_label_studio"),
    "labelstudio-csv": Format(
        (".csv", ".tsv"), "parsers.tools.label_studio", "read_csv_export", signature=_LABEL_STUDIO_SIGNATURE
    ),
    "prodigy": Format(
        (".jsonl", ".json"), "parsers.tools.prodigy", "read_prodigy", "write_prodigy", signature=_PRODIGY_SIGNATURE
    ),
    "fasttext": Format(
        (".txt", ".train", ".valid", ".test"),
        "parsers.tools.fasttext",
        "read_fasttext",
        rank=FALLBACK,
        signature=rb"\A(.*[ \t])?__label__\S",
    ),
    # Messages
    "mail": Format((".eml", ".mbox"), "parsers.messages.mail", "read_mail"),
    "mbox": Format((".txt",), "parsers.messages.mail", "read_mail", signature=_MBOX_SIGNATURE),
    "whatsapp": Format(
        (".txt",), "parsers.messages.whatsapp", "read_whatsapp", rank=CORPUS, signature=_WHATSAPP_SIGNATURE
    ),
    "zoom": Format((".txt",), "parsers.messages.zoom", "read_zoom", rank=CORPUS, signature=_ZOOM_SIGNATURE),
    "slack": Format((".json",), "parsers.messages.slack", "read_slack", rank=CORPUS, signature=_SLACK_SIGNATURE),
    # Transcripts
    "textgrid": _make_transcript_format(".textgrid", "textgrid:load_textgrid", writer_module="textgrid"),
    "elan": _make_transcript_format(".eaf", "elan:load_elan", writer_module="elan_writing"),
    "chat": _make_transcript_format(".cha", "chat:load_chat"),
    "santa-barbara": _make_transcript_format(".trn", "santa_barbara:load_santa_barbara"),
    "exmaralda": _make_transcript_format(".exb", "exmaralda:load_exmaralda"),
    "transcriber": _make_transcript_format(".trs", "transcriber:load_transcriber"),
    "srt": _make_transcript_format(".srt", "subtitles:load_subtitles"),
    "webvtt": _make_transcript_format(".vtt", "subtitles:load_subtitles"),
    "whisper": _make_transcript_format(".json", "whisper:load_whisper", signature=_WHISPER_SIGNATURE),
    # Review corpora
    "csd": Format((".review",), "parsers.reviews.csd", "read_csd", rank=CORPUS),
    "csd-xml": Format((".xml",), "parsers.reviews.csd", "read_csd", rank=FALLBACK),
    "semeval": Format((".xml",), "parsers.reviews.semeval", "read_semeval", rank=FALLBACK, signature=b"<sentence"),
    "csd-processed": Format((".processed",), "parsers.reviews.csd", "read_csd", rank=FALLBACK),
    # Plain text
    "lines": Format((".txt",), "parsers.plain_text", "read_lines", rank=FALLBACK),
    "documents": Format((".txt",), "parsers.plain_text", "read_document", rank=FALLBACK),
    "class-folders": Format((), "parsers.plain_text", "read_class_document", rank=FALLBACK),
}
WRITABLE_FORMATS = [name for name, format in FORMATS.items() if format.writer]


def find_formats_by_name(name: PurePath) -> list[Format]:
    """Return the formats that have the extension of `name`."""
    return [format for format in FORMATS.values() if format.suffixes and format.accepts_name(name)]


def _find_candidate_formats(file: InputFile) -> list[Format]:
    return find_formats_by_name(file.name) if file.name.suffix else [FORMATS["mbox"]]


def detect_format(file: InputFile) -> Format | None:
    """Return the format of `file` by its extension and signature, or None if there is none."""
    formats = _find_candidate_formats(file)
    if any(format.signature for format in formats):
        head = file.read_head()
        matches = [format for format in formats if format.signature and re.search(format.signature, head)]
        formats = matches or [format for format in formats if not format.signature]
    return formats[0] if formats else None


def get_format_rank(file: InputFile) -> int | None:
    """Return the rank of `file`, or None if it holds no records. It is opened only if its name is not sufficient."""
    if is_side_file(file):
        return None
    formats = _find_candidate_formats(file)
    ranks = {format.rank for format in formats}
    if len(ranks) > 1 or all(format.signature for format in formats):
        format = detect_format(file)
        return format.rank if format else None
    return min(ranks, default=None)


def is_side_file(file: InputFile) -> bool:
    """Return whether `file` is the metadata or cache of a Hugging Face dataset."""
    if signature := _SIDE_FILE_SIGNATURES.get(file.path.name):
        return bool(re.search(signature, file.read_head()))
    return bool(_ARROW_CACHE_NAME.fullmatch(file.path.name))
