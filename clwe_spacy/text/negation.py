"""Negation scope: the tokens near a negator and within its clause (after Das and Chen 2001)."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from clwe_spacy.text.emoji import get_emoji_gloss
from clwe_spacy.text.normalisation import fold_script_variants

# Token roles. FORWARD and all above it are negators; negation.toml defines them.
PLAIN, BREAKER, FORWARD, PREPOSITION, POSTVERBAL, FORWARD_OR_FINAL, BACKWARD = range(7)

_ROLES_BY_LIST_NAME = {
    "breakers": BREAKER,
    "forward": FORWARD,
    "preposition": PREPOSITION,
    "postverbal": POSTVERBAL,
    "forward_or_final": FORWARD_OR_FINAL,
    "backward": BACKWARD,
}
_MAX_SCOPE_TOKENS = 6  # enough for "don't think that it is very good"
# By role, the number of negated tokens: after the negator, before it, and before it when it ends its clause.
_SCOPE_LENGTHS = np.array(
    [
        (0, 0, 0),  # PLAIN
        (0, 0, 0),  # BREAKER
        (_MAX_SCOPE_TOKENS, 0, 0),  # FORWARD
        (3, 0, 0),  # PREPOSITION
        (_MAX_SCOPE_TOKENS, 2, _MAX_SCOPE_TOKENS),  # POSTVERBAL
        (_MAX_SCOPE_TOKENS, 0, 2),  # FORWARD_OR_FINAL
        (0, 4, 4),  # BACKWARD
    ]
)
_DISTANCES = np.arange(1, _MAX_SCOPE_TOKENS + 1)
_CLAUSE_INTERNAL_PUNCTUATION = frozenset("'\"“”„«»‘`´-\u05be/%$€£*_")  # U+05BE is the Hebrew hyphen


@dataclass(frozen=True)
class _RoleTable:
    by_word: dict[str, int]
    by_prefix: dict[str, int]


@cache
def _load_word_lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def _build_role_table(lang: str) -> _RoleTable:
    roles = {
        fold_script_variants(word): _ROLES_BY_LIST_NAME[name]
        for name in _load_word_lists().get(lang, {})
        for word in get_word_list(lang, name)
    }
    return _RoleTable(
        by_word={word: role for word, role in roles.items() if not word.endswith("*")},
        by_prefix={word[:-1]: role for word, role in roles.items() if word.endswith("*")},
    )


def get_word_list(lang: str, name: str) -> list[str]:
    """Return the list `name` of `lang` in negation.toml; [] if it is absent."""
    return [word.replace("_", " ") for word in _load_word_lists().get(lang, {}).get(name, "").split()]


def get_negators(lang: str) -> frozenset[str]:
    """Return the negators of `lang` that are whole words."""
    return frozenset(word for word, role in _build_role_table(lang).by_word.items() if role >= FORWARD)


def get_role(word: str, lang: str) -> int:
    """Return the role of the lower-case token `word`. In every language, punctuation and emoji are breakers."""
    table = _build_role_table(lang)
    word = fold_script_variants(word.replace("’", "'"))
    if word in table.by_word:
        return table.by_word[word]
    for prefix, role in table.by_prefix.items():
        if word.startswith(prefix):
            return role
    if word.isalnum() or word in _CLAUSE_INTERNAL_PUNCTUATION:
        return PLAIN
    if word.endswith("n't") and "n't" in table.by_word:  # from a tokenizer that keeps "don't" whole
        return table.by_word["n't"]
    return PLAIN if any(map(str.isalnum, word)) and not get_emoji_gloss(word) else BREAKER


def get_roles(words: Sequence[str], lang: str) -> list[int]:
    """Return `get_role` of each of `words`, none of which may contain a line break."""
    table = _build_role_table(lang)
    listed_words, prefixes = table.by_word, tuple(table.by_prefix)
    # The leading letter makes `fold_script_variants` apply whatever the first word is.
    folded_words = fold_script_variants("\n".join(["a", *words])).split("\n")[1:]
    return [
        get_role(word, lang) if folded in listed_words or not word.isalpha() or folded.startswith(prefixes) else PLAIN
        for word, folded in zip(words, folded_words, strict=True)
    ]


def compute_negation_mask(roles: np.ndarray, segment_ids: np.ndarray) -> np.ndarray:
    """Return whether each token is a negator or in the scope of one.

    `roles` and `segment_ids` give the role and the text index of each token of concatenated texts. Two negators do
    not cancel, since most languages have negative concord ("no me gusta nada").
    """
    mask = roles >= FORWARD
    [negator_indices] = mask.nonzero()
    if not len(negator_indices):
        return mask
    lengths_after, lengths_before, final_lengths_before = _SCOPE_LENGTHS[roles[negator_indices]].T

    indices, in_clause = _find_neighbours(negator_indices, _DISTANCES, roles, segment_ids)
    mask[indices[in_clause & (lengths_after[:, None] >= _DISTANCES)]] = True

    lengths_before = np.where(in_clause[:, 0], lengths_before, final_lengths_before)
    if lengths_before.any():
        indices, in_clause = _find_neighbours(negator_indices, -_DISTANCES, roles, segment_ids)
        mask[indices[in_clause & (lengths_before[:, None] >= _DISTANCES)]] = True
    return mask


def find_scope(role: int, negator: range, clause: range, max_tokens: int = _MAX_SCOPE_TOKENS) -> range:
    """Return the token indices that one negator covers, its own included: the scalar form of `compute_negation_mask`.

    `negator` and `clause` are token indices. `max_tokens` replaces the default length of the longest scopes.
    """
    length_after, length_before, final_length_before = (
        max_tokens if length == _MAX_SCOPE_TOKENS else min(length, max_tokens)
        for length in _SCOPE_LENGTHS[role].tolist()
    )
    start = negator.start - (final_length_before if negator.stop == clause.stop else length_before)
    return range(max(start, clause.start), min(negator.stop + length_after, clause.stop))


def _find_neighbours(
    origins: np.ndarray, offsets: np.ndarray, roles: np.ndarray, segment_ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the token indices at `offsets` from each of `origins`, and whether each is in the origin's clause."""
    indices = origins[:, None] + offsets
    is_connected = (indices >= 0) & (indices < len(roles))
    is_connected &= roles.take(indices, mode="clip") != BREAKER
    is_connected &= segment_ids.take(indices, mode="clip") == segment_ids[origins, None]
    return indices, np.logical_and.accumulate(is_connected, axis=1)
