import json

import numpy as np
import pytest
import torch
import wordfreq
from toys import spell

from clwe_spacy import ClweError, Space, align, alignment_figures, assess
from clwe_spacy.alignment.parallel import extract_cooccurring_pairs
from clwe_spacy.alignment.settings import METHODS
from clwe_spacy.alignment.solvers import solve_procrustes
from clwe_spacy.vectors.frequency import sort_by_frequency
from clwe_spacy.vectors.table import Vectors, Vocabulary, l2_normalize

FAST_ADVERSARIAL_SETTINGS = {"axes": 8, "hidden": 64, "epochs": 2, "epoch_steps": 500, "learning_rate": 0.5}


def compute_precision(space, pairs, source="de", target="fr"):
    return assess(space, source, target, dictionary=pairs)["translation"]["all"]["csls"]["p@1"]


def rename_words(vectors, rename):
    return Vectors(Vocabulary([rename(word) for word in vectors.words]), vectors.matrix)


def draw_random_pairs(*_):
    return torch.randint(1200, (2, 500))


@pytest.fixture
def tables(toy):
    return {lang: toy.vectors(lang) for lang in ("de", "fr")}


@pytest.fixture
def parallel_paths(tmp_path):
    sentences = np.random.default_rng(0).integers(200, size=(600, 6))
    for lang in ("de", "fr"):
        lines = (" ".join(spell(lang, meaning) for meaning in sentence) + "." for sentence in sentences)
        (tmp_path / lang).write_text("\n".join(lines))
    return [tmp_path / "de", tmp_path / "fr"]


@pytest.fixture
def vector_arguments(toy, tmp_path):
    return [f"{lang}={toy.write(lang, tmp_path)}" for lang in ("de", "fr")]


@pytest.mark.parametrize("method", METHODS)
def test_method_recovers_translations(toy, tables, method):
    space = align(tables, method=method, settings=FAST_ADVERSARIAL_SETTINGS)
    assert compute_precision(space, toy.pairs()) > 0.95
    assert space.notes["fr"]["verdict"] == "good"


@pytest.mark.parametrize("dimensions", [24, 40])
def test_orthogonal_method_preserves_monolingual_cosines(toy, tables, dimensions):
    tables["fr"] = toy.vectors("fr", dimensions)
    space = align(tables, method="orthogonal", settings={"rounds": 2})
    for lang, table in tables.items():
        original, aligned = l2_normalize(table.matrix), space[lang].matrix
        np.testing.assert_allclose(aligned @ aligned.T, original @ original.T, atol=1e-5)


def test_unsupervised_method_ignores_spelling(tables):
    expected = align(tables, method="unsupervised")
    respelled_tables = tables | {"fr": rename_words(tables["fr"], lambda word: word[::-1] + "ö")}
    np.testing.assert_array_equal(align(respelled_tables, method="unsupervised")["fr"].matrix, expected["fr"].matrix)


def test_auto_method_aligns_without_shared_spellings(toy, tables):
    space = align(tables | {"fr": rename_words(tables["fr"], "語{}".format)})
    assert compute_precision(space, [(word, f"語{translation}") for word, translation in toy.pairs()]) > 0.95
    assert "spellings" not in space.notes["fr"]["start"]


@pytest.mark.slow
def test_cluster_initialisation_follows_failed_profiles(toy, tables, monkeypatch):
    monkeypatch.setattr("clwe_spacy.alignment.unsupervised.initialize_from_profiles", draw_random_pairs)
    space = align(tables, method="unsupervised")
    assert space.notes["fr"]["start"] == "matched clusters" and compute_precision(space, toy.pairs()) > 0.95


def test_low_initial_evidence_triggers_stochastic_rounds(toy, tables, monkeypatch):
    monkeypatch.setattr("clwe_spacy.alignment.methods._MAX_STOCHASTIC_EVIDENCE", 2.0)
    space = align(tables)
    assert compute_precision(space, toy.pairs()) > 0.95 and len(space.notes["fr"]["curves"]["refinement"]) == 3


@pytest.mark.slow
def test_retrofitting_prefers_seed_translation_to_nearer_word(toy, tables):
    french, meanings = tables["fr"], range(100, 200)
    rows = [french.vocabulary.find(spell("fr", meaning)) for meaning in meanings]
    synonyms = french.matrix[rows] + np.random.default_rng(0).normal(size=(len(rows), 24)).astype(np.float32) * 0.25
    seeds = [(spell("de", meaning), f"twin{meaning}") for meaning in meanings if meaning % 10 != 3]
    vocabulary = Vocabulary(french.words + [f"twin{meaning}" for meaning in meanings])
    tables["fr"] = Vectors(vocabulary, np.vstack([french.matrix, synonyms]))
    retrofitted_precision, linear_precision = (
        compute_precision(align(tables, dictionary=seeds, settings={"pull": step_size}), seeds)
        for step_size in (0.2, 0)
    )
    assert linear_precision < 0.2 and retrofitted_precision > 0.4


@pytest.mark.parametrize("word_count", [150, 1200])
def test_small_dictionary_aligns_tables_of_different_case_and_dimensions(toy, word_count):
    german = rename_words(toy.vectors("de", words=word_count), str.capitalize)
    space = align({"de": german, "fr": toy.vectors("fr", 50, word_count)}, dictionary=toy.pairs(meanings=range(30)))
    assert compute_precision(space, toy.pairs(meanings=range(30, 100))) > 0.9


def test_cooccurring_pairs_are_translations(toy, parallel_paths):
    pairs = set(extract_cooccurring_pairs(*parallel_paths))
    assert len(pairs) > 180 and pairs <= set(toy.pairs())


def test_cooccurring_pairs_of_real_text_are_translations(data):
    pairs = dict(extract_cooccurring_pairs(data / "multi30k" / "train.de.gz", data / "multi30k" / "train.fr.gz"))
    assert len(pairs) > 1000 and (pairs["hund"], pairs["strand"]) == ("chien", "plage")


def test_align_takes_seeds_from_parallel_text(toy, tables, parallel_paths):
    assert compute_precision(align(tables, method="orthogonal", parallel=parallel_paths), toy.pairs()) > 0.95


def test_align_rejects_parallel_files_of_different_lengths(tables, parallel_paths):
    parallel_paths[1].write_text("one line")
    with pytest.raises(ClweError, match="line by line"):
        align(tables, parallel=parallel_paths)


@pytest.mark.parametrize("method", ["auto", "orthogonal", "unsupervised"])
@pytest.mark.parametrize("corruption", ["random", "shuffled"])
@pytest.mark.slow
def test_failed_alignment_raises_and_writes_nothing(tables, tmp_path, method, corruption):
    rng, matrix = np.random.default_rng(1), tables["fr"].matrix
    is_shuffled = corruption == "shuffled"
    tables["fr"].matrix = rng.permutation(matrix) if is_shuffled else rng.normal(size=matrix.shape).astype("f")
    with pytest.raises(ClweError, match="failed.*Check"):
        align(tables, tmp_path / "space", method=method, settings={"attempts": 1})
    assert not list(tmp_path.iterdir())


@pytest.fixture
def align_with_noisy_map(tables, monkeypatch):
    """Self-learning recovers the true map from each noisy one, so only the agreement can lower the verdict."""

    def run_align(noise):
        def fit_noisy_maps(problem):
            seeds, problem.seeds = problem.seeds, None
            rotation, _ = solve_procrustes(problem.source.normalized[seeds[0]], problem.pivot.normalized[seeds[1]])
            return rotation + noise * torch.randn(24, 24), torch.eye(24)

        monkeypatch.setattr("clwe_spacy.alignment.space_builder.fit_maps", fit_noisy_maps)
        return align(tables, method="orthogonal")

    return run_align


@pytest.mark.parametrize(("noise", "verdict"), [(0, "good"), (0.33, "weak")])
def test_verdict_reflects_agreement(align_with_noisy_map, recwarn, noise, verdict):
    notes = align_with_noisy_map(noise).notes["fr"]
    assert notes["verdict"] == verdict and notes["evidence"] > 0.5


def test_align_rejects_unconverged_map(align_with_noisy_map):
    with pytest.raises(ClweError, match="did not converge"):
        align_with_noisy_map(0.55)


def test_small_table_gets_one_attempt_per_initialisation(tables, monkeypatch):
    names, calls = ["initialize_from_seeds", "initialize_from_profiles", "initialize_from_clusters"], []
    tables["fr"].matrix = np.random.default_rng(1).normal(size=tables["fr"].matrix.shape).astype("f")
    for name in names:
        target = f"clwe_spacy.alignment.unsupervised.{name}"
        monkeypatch.setattr(target, lambda *_, name=name: calls.append(name) or draw_random_pairs())
    with pytest.raises(ClweError, match="only 1,200 words.*--dictionary"):
        align(tables)
    assert calls == names


def test_extend_adds_language_without_changing_base(toy, toy_space):
    base, space = Space(toy_space), align({"es": toy.vectors("es")}, extend=toy_space)
    assert space.languages == ["de", "fr", "es"] and space.fingerprint == base.fingerprint
    np.testing.assert_array_equal(space["fr"].matrix, base["fr"].matrix)
    assert compute_precision(space, toy.pairs("es", "fr"), "es", "fr") > 0.95


def test_extend_rejects_existing_language(toy, toy_space):
    with pytest.raises(ClweError, match="twice"):
        align({"fr": toy.vectors("fr")}, extend=toy_space)


def test_project_reproduces_table_rows(tables):
    space = align(tables, method="self-learning")
    for lang, table in tables.items():
        np.testing.assert_allclose(space[lang].project(table.matrix[7] * 3), space[lang].matrix[7], atol=1e-5)


@pytest.mark.slow
def test_seed_determines_space(toy):
    tables = {lang: toy.vectors(lang, words=300) for lang in ("de", "fr")}
    identities = [align(tables, method="contrastive", seed=seed).identity for seed in (1, 1, 2)]
    assert identities[0] == identities[1] != identities[2]


def test_zero_vector_stays_zero_and_is_never_a_translation(tables):
    tables["fr"].matrix[5] = 0
    space = align(tables)
    assert not space["fr"].matrix[5].any()
    assert tables["fr"].words[5] not in dict(space.translate("qdeb", "de", "fr", k=5000)["qdeb"])


def test_sort_by_frequency_restores_order_once():
    words = wordfreq.top_n_list("en", 2000)
    order = np.random.default_rng(0).permutation(2000)
    vectors = sort_by_frequency(Vectors(Vocabulary([words[rank] for rank in order]), order[:, None].astype("f")), "en")
    assert vectors.words == words and vectors.matrix[:, 0].tolist() == list(range(2000))
    assert sort_by_frequency(vectors, "en") is vectors


def test_align_reports_swapped_dictionary_columns(toy, tables):
    with pytest.raises(ClweError, match="swapped.*fr-de=FILE"):
        align(tables, dictionary=toy.pairs("fr", "de"))


def test_dictionary_name_sets_column_order(toy, tables):
    assert compute_precision(align(tables, dictionary={"fr-de": toy.pairs("fr", "de", range(50))}), toy.pairs()) > 0.95


def test_assess_counts_distinct_queries_and_separates_identical_pairs(toy_space):
    pairs = [("qdeb", "qfrc"), ("QDEB", "qfrb"), ("qdec", "qfre"), ("qxd", "qxd"), ("missing", "qfrb")]
    result = assess(toy_space, "de", "fr", dictionary=pairs)["translation"]
    assert result["coverage"] == 3 / 4
    assert (result["all"]["queries"], result["all"]["csls"]["p@1"]) == (3, 2 / 3)
    assert (result["without_identical"]["queries"], result["without_identical"]["nearest"]["p@1"]) == (2, 1 / 2)


def test_align_command_writes_space_and_report(clwe, vector_arguments, tmp_path):
    result = clwe("align", *vector_arguments, "-o", tmp_path / "space", "--report", tmp_path / "report.html")
    assert result.code == 0 and not result.out and "good" in result.err
    assert "word pairs before" in (tmp_path / "report.html").read_text(encoding="utf-8")
    captions = list(alignment_figures(tmp_path / "space"))
    assert captions == ["fr: learning curve of the refinement", "fr: word pairs after"]


def test_assess_command_scores_similarity_before_and_after_mapping(clwe, toy, toy_space, vector_arguments, tmp_path):
    meanings, path = l2_normalize(toy.meanings), tmp_path / "similarities.txt"
    path.write_text(
        "".join(f"{spell('de', i)} {spell('fr', i + 1)} {meanings[i] @ meanings[i + 1]}\n" for i in range(200))
    )
    command = ["assess", "--from", "de", "--to", "fr", "--space", toy_space, "--similarity", path]
    originals = [f"--original={argument}" for argument in vector_arguments]
    scores = json.loads(clwe(*command, *originals, "--json").out)["similarity"]
    assert scores["after"] > 0.6 > 0.3 > scores["before"]
    assert "Spearman" in clwe(*command).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["de.vec"], "expected LANG=VECTORS"),
        (["de={de}", "fr=absent.vec"], "no such file"),
        (["de={de}", "../x={de}"], "not a language code"),
        (["de={de}", "fr={de}", "--set", "colour=1"], "'colour'"),
        (["de={de}", "fr={de}", "--set", "frequent=0"], "frequent"),
        (["de={de}", "fr={de}", "--device", "abacus"], "abacus"),
        (["de={de}", "fr={de}", "--method", "unsupervised", "--dictionary", "{de}"], "uses no seeds"),
        (["de={de}", "fr={de}", "es={de}", "--dictionary", "{de}"], "which languages"),
    ],
)
def test_align_command_reports_invalid_arguments_in_one_line(clwe, toy, tmp_path, arguments, message):
    path = toy.write("de", tmp_path)
    result = clwe("align", *(argument.format(de=path) for argument in arguments), "-o", tmp_path / "space")
    assert result.code == 1 and message in result.err and len(result.err.splitlines()) == 1
