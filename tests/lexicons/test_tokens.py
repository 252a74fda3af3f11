"""Token offsets and the scalar negation scope agree with the batch code that classifiers use."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clwe_spacy.text import negation
from clwe_spacy.text.token_offsets import Tokenizer, normalize_token
from clwe_spacy.text.tokenization import find_word_spans

TEXTS = st.text("ab É’':(., \t\xa0👍1")


@given(TEXTS)
def test_tokens_and_offsets_match_find_word_spans(text):
    tokens, spans = Tokenizer().tokenize(text), find_word_spans(text)
    assert tokens.words == [normalize_token(text[start:end]) for start, end in spans]
    assert [tokens.get_offsets(index) for index in range(len(spans))] == spans


@given(TEXTS, st.integers(0, 20), st.integers(1, 9))
def test_find_token_range_returns_overlapping_tokens(text, start, length):
    end = start + length
    expected = [index for index, (first, last) in enumerate(find_word_spans(text)) if first < end and last > start]
    assert list(range(*Tokenizer().tokenize(text).find_token_range(start, end))) == expected


def test_tokenizer_keeps_line_breaks_and_splits_hyphens():
    assert Tokenizer().tokenize("Not\r\n\r\nwell-made :-(").words == ["not", "\n", "well", "made", ":-("]


@given(st.lists(st.sampled_from([negation.PLAIN] * 12 + list(range(negation.BACKWARD + 1))), max_size=30))
def test_find_scope_matches_negation_mask(roles):
    breakers = [-1, *(index for index, role in enumerate(roles) if role == negation.BREAKER), len(roles)]
    clauses = [range(start + 1, end) for start, end in zip(breakers, breakers[1:], strict=False)]
    negated_indices = set()
    for clause in clauses:
        for index in clause:
            if roles[index] >= negation.FORWARD:
                negated_indices.update(negation.find_scope(roles[index], range(index, index + 1), clause))
    mask = negation.compute_negation_mask(np.array(roles, dtype=int), np.zeros(len(roles), dtype=int))
    assert negated_indices == set(np.flatnonzero(mask).tolist())
