"""Tables learnt from parallel text alone."""

import numpy as np
import pytest
from toys import spell

from clwe_spacy import ClweError, Space, align, assess


@pytest.fixture
def paths(tmp_path):
    """Parallel files in which each language has a different word order."""
    rng = np.random.default_rng(0)
    sentences = rng.integers(200, size=(600, 6))
    for lang in ("de", "fr", "cy"):
        lines = (" ".join(spell(lang, meaning) for meaning in rng.permutation(row)) + "." for row in sentences)
        (tmp_path / lang).write_text("\n".join(lines))
    return {lang: tmp_path / lang for lang in ("de", "fr", "cy")}


def compute_precision(space, toy, source, target):
    pairs = toy.pairs(source, target, range(200))
    return assess(space, source, target, dictionary=pairs)["translation"]["all"]["csls"]["p@1"]


@pytest.mark.parametrize("vector_languages", [[], ["de"], ["de", "fr"]])
def test_align_builds_new_space_from_parallel_text(toy, paths, vector_languages):
    space = align({lang: toy.vectors(lang) for lang in vector_languages}, parallel=paths)
    assert space.languages == ["de", "fr", "cy"] and space.notes["cy"]["verdict"] == "good"
    assert compute_precision(space, toy, "cy", "de") > 0.95 and compute_precision(space, toy, "cy", "fr") > 0.95


def test_align_command_accepts_any_language_as_anchor(clwe, toy, toy_space, paths, tmp_path):
    files, report = [f"{lang}={paths[lang]}" for lang in ("cy", "fr")], tmp_path / "report.html"
    assert (
        clwe("align", "--parallel", *files, "--extend", toy_space, "-o", tmp_path / "s", "--report", report).code == 0
    )
    space = Space(tmp_path / "s")
    assert space.fingerprint == Space(toy_space).fingerprint and compute_precision(space, toy, "cy", "de") > 0.95
    with pytest.raises(ClweError, match="no map"):
        space["cy"].project(np.ones(24))


def test_align_rejects_files_shifted_by_one_line(toy_space, paths):
    lines = paths["cy"].read_text().splitlines()
    paths["cy"].write_text("\n".join(lines[1:] + lines[:1]))
    with pytest.raises(ClweError, match="failed.*line by line"):
        align({}, parallel={lang: paths[lang] for lang in ("de", "cy")}, extend=toy_space)


def test_align_rejects_parallel_text_without_known_language(toy_space, paths):
    with pytest.raises(ClweError, match="one file in the pivot's language"):
        align({}, parallel={"cy": paths["cy"], "eu": paths["fr"]}, extend=toy_space)


def test_align_rejects_parallel_text_without_new_language(toy_space, paths):
    with pytest.raises(ClweError, match="fr would be in the space twice"):
        align({}, parallel={lang: paths[lang] for lang in ("de", "fr")}, extend=toy_space)
