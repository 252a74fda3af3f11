"""The figures of docs/languages.md: python pipelines/scripts/detection_results.py DATA

Other detectors are measured if they are installed. All get the texts without links and mentions.
"""

import csv
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY
from clwe_spacy.text.languages import parse_stated_language
from clwe_spacy.vectors.language_resolver import get_resolver

JOBS = ("topic", "intent", "tweets", "restaurants")

Detector = Callable[[str], str | None]


def detect_language(text: str) -> str | None:
    return get_resolver().resolve(text).lang


def iter_peers() -> Iterator[tuple[str, Detector]]:
    from underthesea_core import FastText

    model = FastText.load(str(BUNDLED_DIRECTORY / "detection" / "lid.176.ftz"))
    yield "fastText alone", lambda text: model.predict(text.lower(), 1)[0][0]
    with suppress(ImportError):
        import py3langid

        yield "py3langid", lambda text: py3langid.classify(text)[0]
    with suppress(ImportError):
        from lingua import LanguageDetectorBuilder

        lingua = LanguageDetectorBuilder.from_all_languages().build()
        yield "Lingua", lambda text: (language := lingua.detect_language_of(text)) and language.iso_code_639_1.name
    with suppress(ImportError):
        import gcld3

        cld3 = gcld3.NNetLanguageIdentifier(0, 1000)
        yield "CLD3", lambda text: cld3.FindLanguage(text).language
    with suppress(ImportError):
        import pycld2

        yield "CLD2", lambda text: pycld2.detect("".join(filter(str.isprintable, text)), bestEffort=True)[2][0][1]
    with suppress(ImportError):
        import eldc

        eldc.init()
        yield "ELD", eldc.detect


def format_accuracy(detector: Detector, path: Path) -> str:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    languages = [detector(" ".join(re.sub(r"@\w+|http\S*", " ", row["text"]).split())) for row in rows]
    correct_count = sum(parse_stated_language(lang) == row["lang"] for lang, row in zip(languages, rows, strict=True))
    return f"{100 * correct_count / len(rows):.1f}"


def count_overruled(path: Path) -> str:
    """Return how many texts of `path` are read in another language than the one that their row states."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = [(row["text"], parse_stated_language(row["lang"])) for row in csv.DictReader(file)]
    return f"{sum(get_resolver().resolve(text, lang).lang != lang for text, lang in rows)} of {len(rows)}"


def main(directory: Path) -> None:
    for name, detector in [("ours", detect_language), *iter_peers()]:
        print(name, *(format_accuracy(detector, directory / job / "dev.csv") for job in JOBS), sep=" | ")
    print(
        "ours, test sets", *(format_accuracy(detect_language, directory / job / "test.csv") for job in JOBS), sep=" | "
    )
    print(
        "ours, other languages",
        format_accuracy(detect_language, directory / "topic" / "other-languages.csv"),
        sep=" | ",
    )
    for path in sorted(directory.glob("*/dev.csv")):
        print("stated language overruled", path.parent.name, count_overruled(path), sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1], "own-labels"))
