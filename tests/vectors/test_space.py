import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import spacy
import torch

from clwe_spacy import ClweError, Space, align, export, read_dictionary, read_vectors
from clwe_spacy.vectors import neighbours


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("convert", [torch.as_tensor, np.asarray])
def test_blocked_search_with_penalty_matches_full_product(monkeypatch, convert, k):
    monkeypatch.setattr(neighbours, "_MAX_BLOCK_PRODUCTS", 1)
    queries, table, penalty = torch.randn(700, 8), torch.randn(90, 8), torch.randn(90)
    scores, rows = map(torch.as_tensor, neighbours.find_nearest(convert(queries), convert(table), k, convert(penalty)))
    expected = (queries @ table.T - penalty).topk(k)
    assert torch.equal(rows, expected.indices) and torch.allclose(scores, expected.values, atol=1e-5)


def test_translation_scores_are_csls(toy_space):
    space = Space(toy_space)
    cosines = space["de"].matrix @ space["fr"].matrix.T
    csls = 2 * cosines - np.sort(cosines, 1)[:, -10:].mean(1, keepdims=True) - np.sort(cosines, 0)[-10:].mean(0)
    word = space["de"].words[17]
    translations = space.translate(word, "de", "fr", k=4)[word]
    assert [name for name, _ in translations] == [space["fr"].words[row] for row in np.argsort(-csls[17])[:4]]
    assert [score for _, score in translations] == pytest.approx(np.sort(csls[17])[::-1][:4], abs=1e-5)


def test_translate_command_reads_stdin_and_skips_unknown_words(clwe, toy_space, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("qdeb\nnothing\n\nqdec\n"))
    result = clwe("translate", "--from", "de", "--to", "fr", "--space", toy_space)
    assert [line.split("\t")[:2] for line in result.out.splitlines()] == [["qdeb", "qfrb"], ["qdec", "qfrc"]]
    assert result.code == 0 and "nothing" in result.err


def test_missing_language_error_names_align_command(clwe, toy_space):
    result = clwe("translate", "x", "--from", "ja", "--to", "fr", "--space", toy_space)
    assert result.code == 1 and "clwe align ja=VECTORS --extend" in result.err


def test_vec_export_round_trips(toy_space, tmp_path):
    space = Space(toy_space)
    export(space, "fr", tmp_path / "fr.vec")
    assert read_vectors(tmp_path / "fr.vec").words == space["fr"].words
    np.testing.assert_allclose(read_vectors(tmp_path / "fr.vec").matrix, space["fr"].matrix, atol=1e-6)


def test_lexicon_export_lists_translations(toy, toy_space, tmp_path):
    export(toy_space, "de", tmp_path / "lexicon.tsv", form="lexicon", to="fr")
    assert len(set(read_dictionary(tmp_path / "lexicon.tsv")) & set(toy.pairs())) > 1150


def test_textcat_trained_on_exported_vectors_transfers(clwe, toy, toy_space, tmp_path):
    from spacy.training import Example

    for lang in ("de", "fr"):
        assert clwe("export", lang, "--space", toy_space, "--form", "spacy", "-o", tmp_path / lang).code == 0
    embed = {"@architectures": "spacy.MultiHashEmbed.v2", "width": 16, "attrs": ["SPACY"], "rows": [4]}
    encode = {"@architectures": "spacy.MaxoutWindowEncoder.v2", "width": 16, "window_size": 1, "maxout_pieces": 2}
    tok2vec = {"@architectures": "spacy.Tok2Vec.v2", "embed": embed | {"include_static_vectors": True}}
    model = {"@architectures": "spacy.TextCatCNN.v2", "exclusive_classes": True}
    spacy.util.fix_random_seed(0)
    german, french = spacy.load(tmp_path / "de"), spacy.load(tmp_path / "fr")
    textcat = german.add_pipe(
        "textcat", config={"model": model | {"tok2vec": tok2vec | {"encode": encode | {"depth": 1}}}}
    )
    examples = [
        Example.from_dict(german.make_doc(r.text), {"cats": {m: m == r.labels["mood"] for m in ("glad", "sad")}})
        for r in toy.records("de", 320)
    ]
    german.initialize(lambda: examples)
    for batch in spacy.util.minibatch(examples * 8, 16):
        german.update(batch)
    is_correct = [textcat(french(r.text)).cats[r.labels["mood"]] > 0.5 for r in toy.records("fr", 100, seed=1)]
    assert np.mean(is_correct) > 0.85


def test_pruned_quantised_space_keeps_words_and_translations(toy, tmp_path):
    space = align({lang: toy.vectors(lang) for lang in ("de", "fr")}, rows=800, words=1100, quantise=True)
    assert space["de"].files["vectors.npy"].dtype == np.int8
    assert (len(space["de"]), len(space["de"].vocabulary.index)) == (800, 1100)
    assert space.translate("qdeb", "de", "fr")["qdeb"][0][0] == "qfrb"


@pytest.mark.parametrize("name", ["space.json", "fr/vectors.npy", "de/words.marisa"])
def test_truncated_file_is_reported_by_name(toy_space, tmp_path, name):
    path = shutil.copytree(toy_space, tmp_path / "space") / name
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ClweError, match=f"{path.name}.*cut off"):
        Space(tmp_path / "space")


def test_pickled_array_is_rejected(toy_space, tmp_path):
    directory = shutil.copytree(toy_space, tmp_path / "space")
    np.save(directory / "fr" / "map.npy", np.array([{}], dtype=object), allow_pickle=True)
    with pytest.raises(ClweError, match="map.npy"):
        Space(directory)


def test_newer_format_is_rejected(toy_space, tmp_path):
    directory = shutil.copytree(toy_space, tmp_path / "space")
    manifest = json.loads((directory / "space.json").read_text())
    (directory / "space.json").write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(ClweError, match="format 99.*Upgrade"):
        Space(directory)


@pytest.fixture
def spanish_space(toy):
    return align({"es": toy.vectors("es")})


def test_failed_save_keeps_previous_space(spanish_space, toy_space, tmp_path, monkeypatch):
    def raise_disk_full(*_, **__):
        raise OSError(28, "No space left on device")

    directory = shutil.copytree(toy_space, tmp_path / "space")
    monkeypatch.setattr(np, "save", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        spanish_space.save(directory)
    assert Space(directory).languages == ["de", "fr"] and [path.name for path in tmp_path.iterdir()] == ["space"]


def test_save_replaces_tables_and_keeps_user_files(spanish_space, toy_space, tmp_path):
    directory = shutil.copytree(toy_space, tmp_path / "space")
    (directory / "notes.txt").write_text("mine")
    spanish_space.save(directory)
    assert sorted(path.name for path in directory.iterdir()) == ["es", "notes.txt", "space.json"]


def test_save_does_not_replace_unrelated_directory(spanish_space, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ClweError, match="not replaced"):
        spanish_space.save(tmp_path)


def test_spacy_export_does_not_replace_unrelated_directory(clwe, toy_space, tmp_path):
    command = ["export", "de", "--space", toy_space, "--form", "spacy", "-o"]
    (tmp_path / "vocab").mkdir()
    (tmp_path / "config.cfg").write_text("mine")
    assert "not replaced" in clwe(*command, tmp_path).err and (tmp_path / "config.cfg").read_text() == "mine"


def test_repeated_spacy_export_keeps_user_files(clwe, toy_space, tmp_path):
    command = ["export", "de", "--space", toy_space, "--form", "spacy", "-o"]
    assert clwe(*command, tmp_path / "out").code == 0
    (tmp_path / "out" / "vocab" / "notes.txt").write_text("mine")
    assert clwe(*command, tmp_path / "out").code == 0 and (tmp_path / "out" / "vocab" / "notes.txt").exists()


def test_fingerprint_detects_damaged_table_of_format_1(tmp_path):
    directory = shutil.copytree(Path(__file__).parents[1] / "stored/format-1/model/space", tmp_path / "space")
    vectors = np.load(directory / "fr/vectors.npy")
    vectors[3] = 0
    np.save(directory / "fr/vectors.npy", vectors)
    with pytest.raises(ClweError, match="damaged"):
        Space(directory).vectors(["qfrb"], "fr")


def test_only_align_needs_torch_and_nothing_needs_spacy(python, toy_space):
    program = """
        import sys
        sys.modules["torch"] = sys.modules["spacy"] = None
        from clwe_spacy import ClweError, Space, align, assess, export
        space = Space(sys.argv[1])
        export(space, "fr", "fr.vec")
        print(space.translate("qdeb", "de", "fr")["qdeb"][0][0], space.get_hubness("fr", "fr").shape)
        assess(space, "de", "fr")
        try:
            align({"fr": "fr.vec"})
        except ClweError as error:
            print(error)
    """
    output = python(program, toy_space)
    assert output.startswith("qfrb (1200,)") and "[train]" in output
