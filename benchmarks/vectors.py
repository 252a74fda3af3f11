"""Benchmarks of reading vectors against spaCy, and of alignment against VecMap's cost in matrix products."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

from harness import Job, Prepared, Run, Scaled, Setting, clwe, python

import clwe_spacy


def prepare_product() -> Run:
    """One 20,000 x 300 x 20,000 product. VecMap takes 2,400 of them from equal spellings and 4,100 from nothing."""
    import torch

    table, output = torch.randn(20_000, 300), torch.zeros(20_000, 20_000)
    return partial(torch.mm, table, table.T, out=output)


def prepare_align(*sources: str) -> Run:
    import_module("spacy")
    return partial(clwe_spacy.align, dict(source.split("=", 1) for source in sources))


def prepare_translate(count: int) -> Run:
    space = clwe_spacy.Space()
    space.translate("Katze", "de", "fr")
    return partial(space.translate, space["de"].words[:count], "de", "fr")


def prepare_find_all(count: int) -> Run:
    """Look up real words, including rare ones that need repair."""
    from wordfreq import top_n_list

    words = top_n_list("fr", 3 * count)[::3]
    return lambda: clwe_spacy.Space()["fr"].find_all(words)


def prepare_read_vectors(path: object, limit: int | None) -> Run:
    import_module("clwe_spacy.vectors.text_format")
    return partial(clwe_spacy.read_vectors, path, limit=limit)


def prepare_spacy_reader(path: Path, limit: int | None) -> Run:
    """The reader of `spacy init vectors`."""
    from spacy.training.initialize import read_vectors

    return partial(read_vectors, path, limit or 0)


def jobs(setting: Setting) -> Iterator[Job]:
    names = ("de_core_news_md", "fr_core_news_md", "de_core_news_lg", "en_core_web_lg")
    de, fr, large_de, en = (f"{name[:2]}={setting.vectors(name)}" for name in names)
    space, large_space, vec_path = (setting.scratch / name for name in ("space", "large", "de.vec"))
    product, dictionaries = Prepared(prepare_product), setting.data / "dictionaries"
    identical, seedless = ((f"VecMap, as {count:,} products", Scaled(product, count)) for count in (2400, 4100))
    run_align = partial(clwe, "align", "-o", space, de, fr)
    yield "`clwe align`, 2,000 words", run_align("--words", 2000), "one product", product
    yield "`clwe align`, 20,000 words", run_align(), *identical
    yield "`clwe align`, 20,000 words, unsupervised", run_align("--method", "unsupervised"), *seedless
    yield "`align()`, 20,000 words", Prepared(partial(prepare_align, de, fr)), *identical
    large_run = clwe("align", large_de, en, "--words", 200_000, "-o", large_space)
    yield "`clwe align`, 200,000 words", large_run, "one product", product
    assess = ["assess", "--from", "de", "--to", "en", "--dictionary", dictionaries / "de-en.5000-6500.txt"]
    yield "`clwe assess`, 200,000 words", clwe(*assess, "--space", large_space), "", None
    yield "`Space()`, 200,000 words", Prepared(lambda: partial(clwe_spacy.Space, large_space)), "", None
    translate = clwe("translate", "Katze", "--from", "de", "--to", "fr")
    yield "`clwe translate`, one word", translate, "`import numpy`", python("-c", "import numpy")
    yield "`find_all`, 60,000 French words, from cold", Prepared(partial(prepare_find_all, 60_000)), "", None
    yield "`Space.translate`, 10,000 words", Prepared(partial(prepare_translate, 10_000)), "one product", product
    yield "`clwe export`, 200,000 words", clwe("export", "de", "--space", large_space, "-o", vec_path), "", None
    for limit in (100, 20_000, None):
        yield (
            f"`read_vectors`, {limit or 200_000:,} words",
            Prepared(partial(prepare_read_vectors, vec_path, limit)),
            "spaCy's reader",
            Prepared(partial(prepare_spacy_reader, vec_path, limit)),
        )
