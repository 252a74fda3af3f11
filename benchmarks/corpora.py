"""Reading, labelling and writing corpora, each beside its peer."""

import shutil
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Job, Setting, clwe, python
from lxml import etree
from praatio.textgrid import openTextgrid

from clwe_spacy import label, read, read_textgrid, write

DOCBIN_SCRIPT = """
import functools, json, sys, spacy
blank, docs = functools.cache(spacy.blank), spacy.tokens.DocBin(attrs=["ORTH"], store_user_data=True)
for record in map(json.loads, open(sys.argv[1], encoding="utf-8")):
    doc = blank(record["lang"]).make_doc(record.pop("text"))
    doc.user_data.update(record)
    docs.add(doc)
docs.to_disk(sys.argv[2])
"""


def read_with_praatio(grids: list[Path]) -> None:
    for path in grids:
        openTextgrid(str(path), includeEmptyIntervals=True, reportingMode="silence")


def read_with_lxml(files: list[Path]) -> None:
    for path in files:
        for _, item in etree.iterparse(path, tag="item"):
            item.findtext("text"), item.findtext("rating")
            item.clear()


def label_and_write(grids: list[Path], output: Path) -> None:
    write(label(grids), output)


def copy_with_pandas(source: Path, output: Path) -> None:
    """Copy a table with one added column. pandas loses the spelling of cells, and a workbook's formats."""
    import pandas

    name = {".csv": "csv", ".xlsx": "excel", ".parquet": "parquet"}[source.suffix]
    table = getattr(pandas, f"read_{name}")(source)
    getattr(table.assign(lang="de"), f"to_{name}")(output, index=False)


def jobs(setting: Setting) -> Iterator[Job]:
    duel, out = setting.data / "DUEL", setting.scratch / "out.jsonl"
    grids, corpus = sorted(duel.rglob("*.TextGrid")), setting.reviews()
    for subset in (grids[:5], grids):
        peer, size = partial(read_with_praatio, subset), f"{len(subset)} DUEL files"
        yield f"`read_textgrid`, {size}", partial(deque, map(read_textgrid, subset), 0), "praatio", peer
        yield f"`label` and `write`, {size}", partial(label_and_write, subset, out), "praatio, reading alone", peer
    yield f"`clwe label`, {size}", clwe("label", duel, "-o", out), "praatio, reading alone", peer
    for source, name in ((duel, size), (corpus / "fr", "12,000 reviews")):
        clwe("convert", source, "-o", out)()
        docbin = out.with_suffix(".spacy")
        script = "a spaCy script, from JSON Lines", python("-c", DOCBIN_SCRIPT, out, docbin)
        yield f"`clwe convert` to a DocBin, {name}", clwe("convert", source, "-o", docbin), *script
    yield "`clwe review`, German DUEL", clwe("review", duel / "de", "-o", out.with_suffix(".html")), "", None

    for copy in range(10):
        shutil.copytree(corpus / "de", setting.scratch / "tenfold" / str(copy) / "de")
    for directory, size in ((corpus / "de", "12,000"), (setting.scratch / "tenfold", "120,000")):
        files = [path for path in sorted(directory.glob("**/t*.review")) if "trans" not in path.parts]
        yield (
            f"`read`, {size} reviews",
            lambda files=files: deque(read(files), 0),
            "bare lxml",
            partial(read_with_lxml, files),
        )
    for command, *options in (("convert", "-o", out), ("inspect",), ("split", "-o", setting.scratch / "sets")):
        yield f"`clwe {command}`, 12,000 reviews", clwe(command, corpus / "de", *options), "", None
    for suffix in (".csv", ".xlsx", ".parquet"):
        table, output_path = setting.scratch / f"table{suffix}", out.with_suffix(suffix)
        write(({"text": r.text, "title": r.meta.get("summary"), **r.labels} for r in read(corpus / "de")), table)
        ours, peer = partial(write, f"de={table}", output_path), partial(copy_with_pandas, table, output_path)
        yield f"`write` a table back, 12,000 reviews in `{suffix}`", ours, "pandas, with its import", peer
    small_file = Path(__file__).parents[1] / "examples" / "duel" / "de" / "wg.TextGrid"
    import_spacy = python("-c", "import spacy")
    yield "`clwe convert`, one small file", clwe("convert", small_file, "-o", out), "`import spacy`", import_spacy
