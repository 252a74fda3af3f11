import pickle
from itertools import pairwise, product
from unittest.mock import Mock
from weakref import WeakSet

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from clwe_spacy.encoders import token_memo, tokens, word_table
from clwe_spacy.encoders.chunks import index_chunks
from clwe_spacy.encoders.lookup import WordLookup, get_shared_lookup
from clwe_spacy.encoders.ngrams import hash_ngrams
from clwe_spacy.encoders.threads import get_thread_count, map_in_threads
from clwe_spacy.text.tokenization import split_words
from clwe_spacy.vectors.space import get_shared_space

FRAGMENTS = [
    *("pas", "bon", "Film", "l'", "n’", "été", "e\u0301te\u0301", "magnifque", "anticonstitutionnellement", "x-y"),
    *("porte-clés", "映画が好き", "👍", ":)", "@ana", "3,5", ",", ".", "-", "\x00", "\ud83d", "\u200b"),
    *(" ", " ", " ", "\n", "\t", "\xa0"),
]
TEXT_LISTS = st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join), min_size=1, max_size=5)
TOKEN_PARTS = [*"alD3é٣ ,.!?\"():;'-=^_<>/@", "n't", "www", "http://"]


def list_chunks(texts):
    chunks, indices, bounds = index_chunks(texts)
    return [[chunks[index] for index in indices[start:end]] for start, end in pairwise(bounds)]


def list_tokens(*batches):
    names = ("lengths", "coverage", "readable", "ids", "stems", "roles", "negated")
    return [[value for batch in batches for value in getattr(batch, name).tolist()] for name in names]


@given(st.lists(st.text("ab\x00é😀 \n", max_size=40), min_size=1, max_size=6))
@example(["aaaaaaaaaaaaaaaaX aaaaaaaaaaaaaaaaY aaaaaaaaa aaaaaaaaaa a a\x00 \x00a"])
def test_index_chunks_equals_str_split_without_punctuation(texts):
    assert list_chunks(texts) == list(map(str.split, texts))


def test_index_chunks_never_cuts_token():
    texts = [*map("".join, product(TOKEN_PARTS, repeat=3)), "a.b@a.b,c", "www.a,b", "http://a.b", "a:-)b", "l'a.n't"]
    assert [split_words(" ".join(chunks)) for chunks in list_chunks(texts)] == list(map(split_words, texts))


def test_index_chunks_separates_word_from_punctuation():
    assert list_chunks(['"Bon", non...oui']) == [['"', "Bon", '",', "non", "...", "oui"]]


def test_index_chunks_deduplicates_repeated_chunks():
    assert index_chunks(["magnifique " * 100, "magnifique"]).chunks == ["magnifique"]


@pytest.mark.parametrize("lang", ["fr", "ja"])
@given(texts=TEXT_LISTS)
def test_encode_gives_equal_tokens_in_indexed_batch_and_alone(lang, texts):
    space = get_shared_space(None)
    single_batches = [WordLookup(space).encode([text], [lang]) for text in texts]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(token_memo, "_MIN_INDEXED_CHARACTERS", 0)
        monkeypatch.setattr(token_memo, "_BLOCK_CHARACTERS", 40)
        batch = WordLookup(space).encode(texts, [lang] * len(texts))
    assert list_tokens(batch) == list_tokens(*single_batches)


def test_encode_recovers_from_interrupted_analysis(monkeypatch):
    space, texts = get_shared_space(None), ["un bon film", "pas de film"]
    lookup = WordLookup(space)
    with monkeypatch.context() as patch:
        patch.setattr(tokens, "_hash_stems", Mock(side_effect=MemoryError))
        with pytest.raises(MemoryError):
            lookup.encode(texts[:1], ["fr"])
    batches = [item.encode(texts[::-1], ["fr", "fr"]) for item in (lookup, WordLookup(space))]
    assert list_tokens(batches[0]) == list_tokens(batches[1])


def test_encode_splits_hyphenated_word_next_to_japanese():
    lookup = get_shared_lookup(get_shared_space(None))
    joined, spaced = (lookup.encode([text], ["ja"]).ids.tolist() for text in ("Wi-Fiが遅い", "Wi-Fi が遅い"))
    assert joined == spaced


def test_batch_groups_texts_without_language_under_none():
    batch = get_shared_lookup(get_shared_space(None)).encode(["bon", "👍", "gut", "5"], ["fr", None, "de", None])
    assert [(lang, rows.tolist()) for lang, rows in batch.by_language.items()] == [
        (None, [1, 3]),
        ("de", [2]),
        ("fr", [0]),
    ]


def test_batch_computes_mean_vectors_after_pickling():
    batch = get_shared_lookup(get_shared_space(None)).encode(["un bon film"], ["fr"])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(batch)).mean_vectors, batch.mean_vectors)


def test_hash_ngrams_excludes_duplicates_and_bigrams_across_texts():
    _, rows = hash_ngrams(np.array([7, 8, 7, 8, 9], dtype=np.uint32), np.array([0, 0, 0, 0, 1]), None)
    assert np.bincount(rows).tolist() == [4, 1]


@given(st.lists(st.tuples(st.integers(0, 2**32 - 1), st.booleans()), min_size=1, max_size=20))
def test_hash_ngrams_gives_equal_keys_alone_and_in_batch(stems_and_flags):
    stems, flags = zip(*stems_and_flags, (0, False), strict=True)
    arrays = np.array(stems, dtype=np.uint32), np.append(np.zeros(len(stems) - 1, dtype=int), 1), np.array(flags)
    keys, rows = hash_ngrams(*arrays)
    assert hash_ngrams(*(array[:-1] for array in arrays))[0].tolist() == keys[rows == 0].tolist()


def test_get_thread_count_obeys_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert get_thread_count() == 1


def test_map_in_threads_keeps_order(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert map_in_threads(str, range(50)) == list(map(str, range(50)))


def test_sum_by_text_applies_token_weights(monkeypatch):
    monkeypatch.setattr(word_table, "_BLOCK_TOKENS", 2)
    lookup = get_shared_lookup(get_shared_space(None))
    batch = lookup.encode(["un bon film", "nul"], ["fr", "fr"])
    weights = np.array([1, 0, 2, 3], dtype=np.float32)
    expected = np.add.reduceat(lookup.word_ids.get_vectors(batch.ids) * weights[:, None], batch.starts)
    np.testing.assert_allclose(lookup.vectors.sum_by_text(batch, weights), expected, atol=1e-6)


def test_word_table_clears_when_all_tables_exceed_budget(monkeypatch):
    monkeypatch.setattr(word_table, "_tables", WeakSet())
    monkeypatch.setattr(word_table, "_MAX_TOTAL_BYTES", 60)
    monkeypatch.setattr(word_table, "_MAX_EXEMPT_BYTES", 0)
    tables = [word_table.WordTable(20, lambda ids: ids[:, None]) for _ in range(2)]
    for table in tables:
        table.look_up(np.arange(9))
    values, rows = tables[0].look_up(np.array([3, 15]))
    assert (values[rows, 0].tolist(), tables[0].byte_count) == ([3, 15], 12)
