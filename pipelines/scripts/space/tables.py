"""Select the words that get a row, and assign a row to each other word."""

import gzip
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import msgpack
import numpy as np
import torch
from customer_words import read_customer_words
from negating_affixes import find_negated_base
from sources import Source, compute_stems
from torch import Tensor
from torch.nn.functional import normalize
from wordfreq.util import data_path

from clwe_spacy.text.normalisation import strip_accents
from clwe_spacy.vectors.neighbours import find_nearest

MAX_RARE_NEGATED_WORDS = 1500  # that get a row despite their rank
MAX_NEGATED_BASE_RANK = 40_000
MIN_STEM_COSINE = 0.25  # for a word to share the row of a word with its stem
BLOCK_PAIRS = 10_000  # whose cosines are computed at once
MAX_SIGN_RANK = 1500  # German's punctuation and numbers up to this rank have the same row in every language
FULL_WIDTH_SIGNS = dict(zip("。、，！？：；（）「」・〜", ".,,!?:;()„“/-", strict=True))
MAX_TRADITIONAL_FORMS = 4  # of one Chinese word
# The clitics of `split_words`. Each gets a copy of the row of its full form, at the next rank.
CLITICS = {
    "en": {"n't": "not", "'s": "is", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would"},
    "it": {"l'": "il", "d'": "di", "c'": "ci", "un'": "una", "dell'": "del", "all'": "al", "nell'": "nel"}
    | {"dall'": "dal", "sull'": "sul", "quell'": "quello", "quest'": "questo", "tutt'": "tutto", "senz'": "senza"},
    "ca": {"l'": "el", "d'": "de", "s'": "se", "m'": "em", "t'": "et", "n'": "en"},
    "nl": {"'s": "van"},
}  # fmt: skip
LANGUAGES_WITHOUT_ACCENTS = ("en", "ja", "ko", "zh")
MAX_UNACCENTED_RANK = 6000  # a rarer word that equals a more frequent one without its accents is read as that one
CEDILLA_SWAP = str.maketrans("șțşţ", "şţșț")  # Romanian is written with either


@dataclass
class Table:
    """`aliases` and `variants` map a word to the name of the row that it shares. A variant respells that name."""

    names: list[str]
    vectors: Tensor
    aliases: dict[str, str] = field(default_factory=dict)
    variants: dict[str, str] = field(default_factory=dict)

    def insert(self, rows: dict[str, tuple[float, Tensor]]) -> None:
        """Insert `rows`, each a rank and a vector by name, except those whose name the table has."""
        existing_names = set(self.names)
        if rows := {name: row for name, row in rows.items() if name not in existing_names}:
            order = np.argsort([*range(len(self.names)), *(rank for rank, _ in rows.values())], kind="stable")
            self.vectors = torch.cat([self.vectors, torch.stack([vector for _, vector in rows.values()])])[order]
            self.names = [*np.array([*self.names, *rows], dtype=object)[order]]


def select_candidates(source: Source, lang: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the ranks of the words for which a vector is computed, and a mask of those that must get a row."""
    words, ranks = source.words, source.select_encoded_indices().tolist()
    bases = set(words[:MAX_NEGATED_BASE_RANK])
    if lang not in LANGUAGES_WITHOUT_ACCENTS:
        first_ranks = {strip_accents(words[rank]): rank for rank in reversed(ranks)}
        ranks = [rank for rank in ranks if rank < MAX_UNACCENTED_RANK or first_ranks.get(words[rank], rank) >= rank]
    seen_stems = {source.stems[rank] for rank in ranks}
    negated_ranks = [rank for rank in ranks if find_negated_base(words[rank], lang, bases)]
    rare_ranks = []
    for rank in range(ranks[-1] + 1, len(words)):
        is_new_stem = source.stems[rank] not in seen_stems
        if len(rare_ranks) < MAX_RARE_NEGATED_WORDS and is_new_stem and find_negated_base(words[rank], lang, bases):
            rare_ranks.append(rank)
            seen_stems.add(source.stems[rank])
    customer_ranks = [rank for rank, word in enumerate(words) if word in read_customer_words(lang)]
    all_ranks = np.unique([*ranks, *rare_ranks, *customer_ranks])
    return all_ranks, np.isin(all_ranks, negated_ranks + rare_ranks + customer_ranks)


def assign_aliases(
    table: Table,
    source: Source,
    lang: str,
    estimates: Tensor,
    ranks: np.ndarray,
    aliased_words: set[str],
    lemmas: dict[str, str],
) -> None:
    """Alias each word of `source` at `ranks` to the nearest row with its stem, or else to the nearest row of all.

    `estimates` has those words' vectors. One of `aliased_words` keeps its alias, unless a row has its stem. A form in
    `lemmas` takes its lemma's row, and a name without its accents takes that name's row. A negated word is dropped if
    it would share the row of its base.
    """
    words, bases = [source.words[rank] for rank in ranks], set(source.words[:MAX_NEGATED_BASE_RANK])
    row_stems, rows_by_stem = compute_stems([name.lower() for name in table.names], lang), defaultdict(list)
    for row, stem in enumerate(row_stems):
        rows_by_stem[stem].append(row)
    pairs = torch.tensor(
        [(index, row) for index, rank in enumerate(ranks) for row in rows_by_stem.get(source.stems[rank], ())]
    )
    assigned_rows = {}
    if len(pairs):
        blocks = pairs.split(BLOCK_PAIRS)
        cosines = torch.cat([(estimates[block[:, 0]] * table.vectors[block[:, 1]]).sum(1) for block in blocks])
        order = cosines.argsort()
        for (index, row), cosine in zip(pairs[order].tolist(), cosines[order].tolist(), strict=True):
            if cosine >= MIN_STEM_COSINE or cosine == 0 or find_negated_base(words[index], lang, bases):
                assigned_rows[index] = row
    has_estimate = estimates.any(dim=1).tolist()
    remaining_indices = [
        index
        for index, word in enumerate(words)
        if index not in assigned_rows and has_estimate[index] and word not in aliased_words
    ]
    # Most words of a pruned table share their vector with others, so each distinct vector is searched once.
    queries = estimates[remaining_indices]
    _, distinct_indices, inverse = np.unique((queries @ estimates[0]).numpy(), return_index=True, return_inverse=True)
    nearest_rows = find_nearest(queries[distinct_indices].bfloat16(), table.vectors.bfloat16(), 1)[1][:, 0]
    assigned_rows |= dict(zip(remaining_indices, nearest_rows[inverse].tolist(), strict=True))
    aliases = {words[index]: table.names[row] for index, row in assigned_rows.items()}

    names = {name.lower(): name for name in reversed(table.names)}
    if lang not in LANGUAGES_WITHOUT_ACCENTS:
        unaccented_names = {strip_accents(name): name for name in reversed(table.names)}
        all_words = [*words, *map(str.lower, table.aliases)]
        aliases |= {word: unaccented_names[word] for word in all_words if word in unaccented_names}
    aliases |= {word: names[lemma] for word, lemma in lemmas.items() if lemma in names}
    table.aliases = {word: name for word, name in table.aliases.items() if word.lower() not in aliases} | aliases
    name_stems = dict(zip(table.names, row_stems, strict=True))
    for word, name in list(table.aliases.items()):
        base = find_negated_base(word.lower(), lang, bases)
        if word.lower() in names or (base and name_stems[name].startswith(compute_stems([base], lang)[0])):
            del table.aliases[word]


def add_signs(table: Table, lang: str, german_table: Table) -> None:
    """Insert the punctuation and numbers of `german_table`, and the clitics of `lang`."""
    signs = {
        name: (rank - 0.5, german_table.vectors[rank])
        for rank, name in enumerate(german_table.names[:MAX_SIGN_RANK])
        if not any(map(str.isalpha, name)) and (len(name) == 1 or name.isdigit() or name == "...") and name not in "�’"
    }
    rows = {name.lower(): row for row, name in reversed(list(enumerate(table.names)))}
    clitics = {clitic: (rows[word] + 0.5, table.vectors[rows[word]]) for clitic, word in CLITICS.get(lang, {}).items()}
    table.insert(signs | clitics)
    names = set(table.names)
    table.variants |= {full_width: sign for full_width, sign in FULL_WIDTH_SIGNS.items() if sign in names}


def add_spelling_variants(table: Table, lang: str) -> None:
    """Add lowercase forms of names such as iPhone, traditional Chinese characters, and both Romanian forms of ș."""
    table.variants |= {name.lower(): name for name in reversed(table.names) if not name.islower()}
    if lang == "zh":
        traditional_characters = defaultdict(list)
        data = gzip.decompress(Path(data_path("_chinese_mapping.msgpack.gz")).read_bytes())
        for code_point, simplified in sorted(msgpack.unpackb(data, strict_map_key=False).items()):
            if 0x4E00 <= code_point <= 0x9FFF and simplified != chr(code_point):
                traditional_characters[simplified].append(chr(code_point))
        for name in reversed(table.names):
            forms = [""]
            for character in name:
                alternatives = traditional_characters.get(character, [character])
                forms = [form + alternative for form in forms for alternative in alternatives][:MAX_TRADITIONAL_FORMS]
            table.variants |= dict.fromkeys(forms, name)
    if lang == "ro":
        table.variants |= {name.lower().translate(CEDILLA_SWAP): name for name in table.names}
        table.aliases = {word.translate(CEDILLA_SWAP): name for word, name in table.aliases.items()} | table.aliases


def map_rows(matrix: np.ndarray, rows: np.ndarray, mapping: Tensor | None = None) -> Tensor:
    """Return `rows` of `matrix` at length 1, through the affine `mapping` if there is one. Row -1 gives zeros."""
    distinct_rows, inverse = np.unique(rows, return_inverse=True)
    vectors = normalize(torch.from_numpy(matrix[distinct_rows]))
    if mapping is not None:
        vectors = normalize(vectors @ mapping[:-1] + mapping[-1]) * vectors.any(dim=1, keepdim=True)
    return (vectors * torch.from_numpy(distinct_rows >= 0)[:, None])[inverse]
