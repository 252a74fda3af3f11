"""The Amazon Cross-Lingual Sentiment Dataset (Webis-CLS-10; Prettenhofer & Stein 2010).

Download `cls-acl10-unprocessed.tar.gz` from https://zenodo.org/record/3251672. Its files are
`LANG/CATEGORY/SPLIT.review`, and its machine translations are in `LANG/trans/en/CATEGORY/`.
"""

import datetime
import html
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Label, Record
from clwe_spacy.text.languages import normalize_language_code
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.safe_xml import iter_elements

_LANGUAGE_DIRECTORIES = {"de", "en", "fr", "jp", "ja"}
_SPLITS = {"train", "test", "unlabeled"}
_CATEGORY_NAMES = {
    "books": ("books", "bücher", "livres", "本"),
    "dvd": ("dvd", "dvd & blu-ray"),
    "music": ("music", "musik", "musique", "ミュージック"),
}
_TOPIC_BY_CATEGORY = {name: topic for topic, names in _CATEGORY_NAMES.items() for name in names}
_MONTH_NAMES = (
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "january february march april may june july august september october november december",
)
_MONTH_BY_NAME = {name: number for names in _MONTH_NAMES for number, name in enumerate(names.split(), 1)}
_ENTITY = re.compile(r"&(?:#?\w{1,10};|quot\b)")
_MAX_NEGATIVE_STARS = 2  # the corpus omits reviews with 3 stars
_MIN_POSITIVE_STARS = 4
_PUBLIC_FIELDS = ("summary", "title", "asin", "url")
_PERSONAL_FIELDS = ("reviewer", "location")
_END_TAG = b"</item>"
_CHUNK_BYTES = 2**20


def read_csd(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    _reject_other_releases(file)
    directories = [name.lower() for name in file.directories[-4:]]
    language_names = [name for name in directories[-2:] if name in _LANGUAGE_DIRECTORIES]
    lang = normalize_language_code(language_names[-1]) if language_names else None
    split = file.name.stem.lower() if file.name.stem.lower() in _SPLITS else None
    if "trans" in file.relative_parts[-4:-1]:
        options.exclusion_counts["file[s] of machine translations (trans/; name one to read it)"] += 1
    elif split == "unlabeled" and file.relative_parts and "unlabeled" not in options.splits:
        options.exclusion_counts["unlabeled.review file[s] (--split unlabeled reads [it|them])"] += 1
    elif reason := options.get_exclusion_reason(lang, split):
        options.exclusion_counts[reason] += _count_items(file)
    else:
        file_meta: dict[str, Any] = {"split": split} if split else {}
        if directories[-3:-2] == ["trans"] and directories[0] in _LANGUAGE_DIRECTORIES:
            file_meta["translated_from"] = normalize_language_code(directories[0])
        meta_fields = _PUBLIC_FIELDS + _PERSONAL_FIELDS if options.personal else _PUBLIC_FIELDS
        topic = next((name for name in directories[-1:] if name in _CATEGORY_NAMES), None)
        for item in iter_elements(file, "item", what="a CSD review file"):
            yield _parse_review(item, lang, topic, dict(file_meta), meta_fields, file)


def _reject_other_releases(file: InputFile) -> None:
    head = file.read_head()
    advice = "Use cls-acl10-unprocessed.tar.gz from https://zenodo.org/record/3251672"
    if re.search(rb" #label#:\w+", head):
        problem = "this is a bag of words (`word:count`) from a processed release, which has no texts"
        raise ClweError(f"{problem}. {advice}.", file.path)
    if head.startswith(b"<review>"):
        problem = "this is the malformed XML of the Multi-Domain Sentiment Dataset (Blitzer et al. 2007)"
        raise ClweError(f"{problem}. {advice}, which also has English Amazon reviews.", file.path)


def _count_items(file: InputFile) -> int:
    item_count, overlap = 0, b""
    with file.open() as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            item_count += (overlap + chunk).count(_END_TAG)
            overlap = chunk[1 - len(_END_TAG) :]
    return item_count


def _parse_review(
    item: Any, lang: str | None, topic: str | None, meta: dict[str, Any], meta_fields: tuple[str, ...], file: InputFile
) -> Record:
    """Return the record of an `<item>`. `topic` is used unless the item names a known category."""
    fields: dict[str, str] = {}
    for child in item:
        if text := " ".join(child.itertext()) if len(child) else child.text:
            fields[child.tag] = (_ENTITY.sub(_decode_entity, text) if "&" in text else text).strip()
    if "text" not in fields and "rating" not in fields and item.find("text") is None:
        raise ClweError("this <item> has no <text>, so it is not a CSD review.", file.path, item.sourceline)
    labels: dict[str, Label] = {}
    category = fields.get("category", "")
    if topic := _TOPIC_BY_CATEGORY.get(category.lower()) or topic or category:
        labels["topic"] = topic
    if rating_text := fields.get("rating"):
        if (rating := _parse_rating(rating_text)) is None:
            message = f"the rating must be a number from 1 to 5, got {rating_text!r}."
            raise ClweError(message, file.path, item.find("rating").sourceline)
        meta["rating"] = rating
        if rating <= _MAX_NEGATIVE_STARS or rating >= _MIN_POSITIVE_STARS:
            labels["sentiment"] = "negative" if rating <= _MAX_NEGATIVE_STARS else "positive"
    for name in meta_fields:
        if value := fields.get(name):
            meta[name] = value
    if date := fields.get("date"):
        iso_date = _convert_to_iso_date(date)
        meta["date" if iso_date else "date_as_written"] = iso_date or date
    if votes := _parse_votes(fields.get("helpfulness_votes", "")):
        meta["helpful_votes"], meta["total_votes"] = votes
    return Record(fields.get("text", ""), "", lang, labels, meta=meta)


def _decode_entity(entity: re.Match[str]) -> str:
    """The corpus escapes its entities twice, so one level remains after XML parsing."""
    return html.unescape(entity[0])


@lru_cache(maxsize=4096)
def _parse_votes(text: str) -> list[int] | None:
    """Return the helpful and the total vote count. The Japanese files list them in the opposite order."""
    return sorted(map(int, text.split())) if re.fullmatch(r"\d{1,9}\s+\d{1,9}", text) else None


@lru_cache(maxsize=64)
def _parse_rating(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"[1-4]([.,][0-9]+)?|5([.,]0+)?", text) else None


@lru_cache(maxsize=8192)
def _convert_to_iso_date(text: str) -> str | None:
    """Convert `30. Mai 2009`, `1er juin 2004`, `May 30, 2009` or `2009/5/30`. Return None for other forms."""
    numbers = [int(number) for number in re.findall(r"\d{1,4}", text)]
    months = [_MONTH_BY_NAME[word] for word in re.findall(r"[^\W\d]+", text.lower()) if word in _MONTH_BY_NAME]
    if len(months) == 1 and len(numbers) == 2:
        numbers = [max(numbers), months[0], min(numbers)]
    try:
        return datetime.date(*numbers).isoformat() if len(numbers) == 3 and numbers[0] > 999 else None
    except ValueError:
        return None
