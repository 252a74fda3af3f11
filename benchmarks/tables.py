"""Reading flat and nested records. Nested JSON should take at most twice the time of flat JSON Lines."""

import csv
import json
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import batched, cycle, islice
from pathlib import Path
from typing import Any

from harness import Job, Setting

from clwe_spacy import read

RECORD_COUNT = 100_000
MAX_TEXT_CHARACTERS = 200  # of a ticket or a survey answer; short texts show the cost of each record
ITEMS_PER_LIST = 4


def read_all(path: Path, **options: Any) -> None:
    deque(read(path, **options), 0)


def write_json(items: list[Any], path: Path) -> Path:
    """Write `items` as JSON Lines, or as one list if `path` ends in `.json`."""
    values = [items] if path.suffix == ".json" else items
    path.write_text("".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values), encoding="utf-8")
    return path


def jobs(setting: Setting) -> Iterator[Job]:
    reviews = islice(cycle(read(setting.reviews() / "fr")), RECORD_COUNT)
    rows = [
        {
            "id": index,
            "text": each.text[:MAX_TEXT_CHARACTERS],
            "label": each.labels["topic"],
            "stars": each.meta["rating"],
        }
        for index, each in enumerate(reviews)
    ]
    flat = partial(read_all, write_json(rows, setting.scratch / "flat.jsonl"))
    with (csv_path := setting.scratch / "flat.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    yield f"`read`, {RECORD_COUNT:,} rows of CSV", partial(read_all, csv_path), "flat JSON Lines", flat

    columns = {role: f"post.review.{role}" for role in ("id", "text", "label")}
    for name, items in (
        ("nested.jsonl", [{"post": {"review": row}} for row in rows]),
        ("nested.json", [{"post": {"review": row}} for row in rows]),
        ("lists.json", [{"post": {"review": batch}} for batch in batched(rows, ITEMS_PER_LIST, strict=True)]),
    ):
        nested = partial(read_all, write_json(items, setting.scratch / name), columns=columns)
        yield f"`read`, {RECORD_COUNT:,} records in `{name}`", nested, "flat JSON Lines", flat
