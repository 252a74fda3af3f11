"""Sentiment lexicons, in the layouts in which they are distributed.

- A word and its score: AFINN, VADER, and SentiWS with its inflected forms.
- A word, a category and a flag or strength: the NRC Emotion Lexicon.
- A column for each polarity: NRC's wide table, Loughran and McDonald's dictionary, the General Inquirer.
- `key=value` pairs: the MPQA Subjectivity Lexicon.
- Bare words, in a file that is named for their polarity: Hu and Liu's opinion lexicon.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.text.languages import normalize_language_code
from parsers.files import InputFile
from parsers.tables.cells import normalize_name, parse_number
from parsers.word_lists import (
    LANGUAGE_COLUMN_NAMES,
    Columns,
    Line,
    Row,
    find_columns,
    get_body_rows,
    get_cell,
    read_list_rows,
    split_delimited_lines,
)


class Entry(NamedTuple):
    word: str
    score: float
    lang: str | None = None


_COLUMN_NAMES = {
    "word": ("word", "words", "term", "terms", "phrase", "token", "entry", "text", "wort", "mot", "palabra"),
    "score": (
        *("score", "valence", "value", "weight", "wert", "valeur", "happiness_average", "v.mean.sum"),
        *("association", "associationflag", "flag", "polarity", "sentiment", "label", "polarité"),
    ),
    "positive": ("positive", "positiv", "positif"),
    "negative": ("negative", "negativ", "négatif"),
    "lang": LANGUAGE_COLUMN_NAMES,
}
_POLARITY_SCORES = {
    "very negative": -2,
    "negative": -1,
    "neg": -1,
    "neutral": 0,
    "positive": 1,
    "pos": 1,
    "very positive": 2,
}
_EMOTIONS = {"anger", "anticipation", "disgust", "fear", "joy", "sadness", "surprise", "trust"}  # Plutchik's eight
_CATEGORIES = _POLARITY_SCORES.keys() | _EMOTIONS
_FALSE_VALUES = ("", "false", "no", "na", "n/a")
_COMMENT_PREFIXES = ("# ", "##", ";")
_TAGGED_WORD_PATTERN = re.compile(r"(.+)\|[A-Z]{2,6}")  # SentiWS: the tag follows the word, and its forms the score
_DECIMAL_COMMA_PATTERN = re.compile(r"[^,]*,([-+]?\d+,\d+)")
_LANGUAGE_HEADER_PATTERN = re.compile(
    r"(.+?) (?:word|\([\w-]+\))"
)  # NRC's translations have headers such as "French Word"
_MPQA_STRENGTHS = {"strongsubj": 2, "weaksubj": 1}
_MIN_YEAR = 1900  # a larger number is a year, not a strength
_MAX_SAMPLED_ROWS = 1000  # evenly spaced; enough to infer a column's type
_MAX_PREAMBLE_ROWS = 100  # NRC's older releases begin with their terms of use


def read_entries(path: Path, default_lang: str | None = None, *, encoding: str | None = None) -> list[Entry]:
    """Return the entries in file order, duplicates included. `default_lang` applies to rows without a language."""
    rows = [row for row in read_list_rows(path, encoding, _split_lines) if not _is_comment(row[1])]
    lang = normalize_language_code(default_lang or "") or None
    entries = [
        Entry(word, score, normalize_language_code(entry_lang or "") or lang)
        for word, score, entry_lang in _parse_entries(rows, path, lang)
    ]
    if not entries:
        raise ClweError("this lexicon has no entries.", path)
    return entries


def _parse_entries(rows: list[Row], path: Path, lang: str | None) -> Iterator[Entry]:
    for index, (_, cells) in enumerate(rows[:_MAX_PREAMBLE_ROWS]):
        columns = find_columns(cells, _COLUMN_NAMES)
        if {"positive", "negative"} <= columns.keys() and not {"word", "score"} <= columns.keys():
            columns["word"] = _find_word_column(cells, columns, path, lang)
            return _parse_polarity_columns(get_body_rows(rows, index), columns)
        if {"word", "score"} <= columns.keys():
            return _parse_word_rows(get_body_rows(rows, index), columns, path)
    if rows and all(len(cells) == 1 for _, cells in rows) and (sign := _get_file_name_sign(path)):
        log.info("%s: by the file's name, all its words are %s", path, "positive" if sign > 0 else "negative")
        return (Entry(cells[0], sign) for _, cells in rows)
    start = next((index for index, (_, cells) in enumerate(rows[:_MAX_PREAMBLE_ROWS]) if _is_entry(cells)), 0)
    if start:
        preamble = " ".join(cell for _, cells in rows[:start] for cell in cells)
        warn(f"this has no score, and is read as a title or header: {preamble[:100]}", path, rows[0][0])
    return _parse_word_rows(rows[start:], {}, path)


def _parse_word_rows(rows: list[Row], columns: Columns, path: Path) -> Iterator[Entry]:
    """Parse rows of a word and a score or category. Without a header, columns are inferred from their values."""
    category = _find_category_column(rows)
    if category is None:
        return _parse_score_rows(rows, columns or {"word": 0, "score": 1}, path)
    if not columns:
        numeric_columns = [column_index for column_index in range(len(rows[0][1])) if _is_numeric(rows, column_index)]
        word = next(
            column_index for column_index in count() if column_index != category and column_index not in numeric_columns
        )
        columns = {
            "word": word,
            "score": numeric_columns[0] if len(numeric_columns) == 1 else 1 if 1 in numeric_columns else category,
        }
    if not _is_numeric(rows, columns["score"]):
        columns = columns | {"score": category + 1 if _is_flag_column(rows, category + 1) else category}
    elif any((_parse_score(get_cell(cells, columns["score"])) or 0) < 0 for _, cells in rows):
        return _parse_score_rows(rows, columns, path)  # signed scores need no category
    return _parse_category_rows(rows, columns | {"category": category}, path)


def _parse_score_rows(rows: list[Row], columns: Columns, path: Path) -> Iterator[Entry]:
    for line, cells in rows:
        word, score = get_cell(cells, columns["word"]), _parse_score(get_cell(cells, columns["score"]))
        if score is None or not word:
            raise _make_row_error(cells, path, line)
        forms = (
            [tag_match[1], *get_cell(cells, 2).split(",")]
            if (tag_match := _TAGGED_WORD_PATTERN.fullmatch(word))
            else [word]
        )
        yield from (Entry(form.strip(), score, get_cell(cells, columns.get("lang"))) for form in forms if form)


def _parse_category_rows(rows: list[Row], columns: Columns, path: Path) -> Iterator[Entry]:
    """Multiply each category's sign by the row's strength. Skip emotions, and rows whose flag is 0."""
    polarity_rows = [
        (line, cells) for line, cells in rows if normalize_name(get_cell(cells, columns["category"])) not in _EMOTIONS
    ]
    if not polarity_rows:
        raise ClweError("this lists emotions, and calls no word positive or negative. Use a polarity lexicon.", path)
    for line, cells in polarity_rows:
        word, category, strength = (get_cell(cells, columns[role]) for role in ("word", "category", "score"))
        category_score, number = _parse_score(category), _parse_score(strength)
        if category_score is None or number is None or not word:
            raise _make_row_error(cells, path, line)
        if columns["score"] == columns["category"]:
            yield Entry(word, category_score, get_cell(cells, columns.get("lang")))
        elif number:
            yield Entry(word, category_score * number, get_cell(cells, columns.get("lang")))


def _parse_polarity_columns(rows: list[Row], columns: Columns) -> Iterator[Entry]:
    for _, cells in rows:
        positive, negative = (
            _parse_strength(get_cell(cells, columns[polarity])) for polarity in ("positive", "negative")
        )
        word = re.sub(r"(?<=\w)#\d+$", "", get_cell(cells, columns["word"]))  # the General Inquirer numbers senses
        if word and positive != negative:
            yield Entry(word, positive - negative, get_cell(cells, columns.get("lang")))


def _parse_strength(cell: str) -> float:
    """Parse a number, a text flag or a year. Loughran and McDonald give the year of addition, negated on removal."""
    if (number := parse_number(cell)) is None:
        return float(normalize_name(cell) not in _FALSE_VALUES)
    return 1.0 if number > _MIN_YEAR else max(number, 0.0)


def _find_word_column(header: list[str], columns: Columns, path: Path, lang: str | None) -> int:
    matches = {
        column_index: _LANGUAGE_HEADER_PATTERN.fullmatch(normalize_name(cell))
        for column_index, cell in enumerate(header)
    }
    by_language = {normalize_language_code(match[1]): column_index for column_index, match in matches.items() if match}
    if lang in by_language:
        return by_language[lang]
    if "word" not in columns and (len(by_language) > 1 or (by_language and lang)):
        names = ", ".join(header[column_index] for column_index in by_language.values())
        advice = f"Choose a language, as in {next(iter(by_language))}=FILE."
        raise ClweError(f"the words are in the columns {names[:200]}. {advice}", path)
    return columns.get("word", next(iter(by_language.values()), 0))


def _find_category_column(rows: list[Row]) -> int | None:
    """Return the last column in which the majority of cells are a polarity or an emotion."""
    sample = [cells for _, cells in rows[:: len(rows) // _MAX_SAMPLED_ROWS + 1]]
    counts = Counter(
        column_index for cells in sample for column_index, cell in enumerate(cells) if cell.lower() in _CATEGORIES
    )
    if _is_numeric(rows, 1) and len(rows[0][1]) == 2:
        del counts[0]  # these are words with their scores
    return max(
        (column_index for column_index, match_count in counts.items() if 2 * match_count > len(sample)), default=None
    )


def _is_numeric(rows: list[Row], column: int) -> bool:
    sample = rows[:: len(rows) // _MAX_SAMPLED_ROWS + 1]
    return 2 * sum(_parse_cached_number(get_cell(cells, column)) is not None for _, cells in sample) > len(sample)


def _is_flag_column(rows: list[Row], column: int) -> bool:
    """Return whether `column` is the last one and binary. Several binary columns would be one per emotion."""
    return all(len(cells) == column + 1 and _parse_cached_number(cells[column]) in (0, 1) for _, cells in rows)


def _get_file_name_sign(path: Path) -> int:
    """Return 1 for `positive-words.txt`, -1 for `neg.txt`, and 0 for a name that says neither or both."""
    return sum({_POLARITY_SCORES.get(part, 0) for part in re.split(r"[\W_]+", normalize_name(path.name))})


@lru_cache(maxsize=4096)
def _parse_cached_number(cell: str) -> float | None:
    return parse_number(cell)


def _parse_score(cell: str) -> float | None:
    return _POLARITY_SCORES.get(cell.lower()) if (number := _parse_cached_number(cell)) is None else number


def _is_entry(cells: list[str]) -> bool:
    return len(cells) > 1 and (_parse_score(cells[1]) is not None or any(cell.lower() in _CATEGORIES for cell in cells))


def _is_comment(cells: list[str]) -> bool:
    return (cells[0].startswith(_COMMENT_PREFIXES) or cells == ["#"]) and not _is_entry(cells)


def _make_row_error(cells: list[str], path: Path, line: int) -> ClweError:
    row_text = " | ".join(cells)[:80]
    return ClweError(f"expected a word and its score, such as `dull<TAB>-2`, got {row_text!r}.", path, line)


def _split_lines(lines: list[Line], file: InputFile) -> list[Row]:
    """Split `lines` at a delimiter, or at the space before a final score."""
    if any("SynsetTerms" in line for _, line in lines[:_MAX_PREAMBLE_ROWS]):
        raise ClweError("this is SentiWordNet, which scores senses and not words. Give one score a word.", file.path)
    if 2 * sum("priorpolarity=" in line for _, line in lines) > len(lines):
        return [(number, _split_mpqa_line(line)) for number, line in lines]
    if _get_file_name_sign(Path(file.name)):
        lines = [(number, line) for number, line in lines if not line.startswith(";")]
    two_cell_rows = [(number, line.rsplit(None, 1)) for number, line in lines if "\t" not in line]
    if 2 * sum(_is_entry(cells) and cells[0][-1] not in ",;|" for _, cells in two_cell_rows) > len(lines):
        three_cell_rows = [(number, line.rsplit(None, 2)) for number, line in lines]
        is_categorised = 2 * sum(
            len(cells) == 3 and cells[1].lower() in _CATEGORIES for _, cells in three_cell_rows
        ) > len(lines)
        return three_cell_rows if is_categorised else [(number, line.rsplit(None, 1)) for number, line in lines]
    rows = split_delimited_lines(lines, file)
    if rows and (
        len(rows[0][1]) < 3 or _parse_cached_number(rows[0][1][1]) is not None
    ):  # no header names a third column
        for (number, line), (_, cells) in zip(lines, rows, strict=True):
            if len(cells) == 3 and (split := _DECIMAL_COMMA_PATTERN.fullmatch(line)):
                message = f"{split[1]} may be one score or two columns. Write a full stop, or add a header."
                raise ClweError(message, file.path, number)
    return rows


def _split_mpqa_line(line: str) -> list[str]:
    """Return the word and score. Polarities include `weakneg` and `strongpos`; `both` counts as neutral."""
    fields = dict(field.partition("=")[::2] for field in line.split())
    if not {"word1", "priorpolarity"} <= fields.keys():
        return [line]
    sign = ("pos" in fields["priorpolarity"]) - ("neg" in fields["priorpolarity"])
    return [fields["word1"], str(sign * _MPQA_STRENGTHS.get(fields.get("type", ""), 1))]
