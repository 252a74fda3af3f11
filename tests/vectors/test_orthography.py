import numpy as np
import orjson
import pytest

from clwe_spacy import Space
from clwe_spacy.encoders.lookup import WordLookup
from clwe_spacy.storage.artifact import Artifact, as_byte_array
from clwe_spacy.text.tokenization import split_words
from clwe_spacy.vectors.aligned import AlignedTable
from clwe_spacy.vectors.orthography import ORTHOGRAPHY_FILE, Orthography, get_rules
from clwe_spacy.vectors.space import VARIANT_OF
from clwe_spacy.vectors.table import UNKNOWN_ROW, Vocabulary


def build_table(lang, words):
    rules = get_rules(lang)
    aliases = {Orthography(rules).normalize(word): row for row, word in enumerate(words)}
    vocabulary = Vocabulary(words, {word: row for word, row in aliases.items() if word not in words})
    table = AlignedTable.build(vocabulary, np.eye(len(words), dtype=np.float32), None, [], quantise=False)
    table.files[ORTHOGRAPHY_FILE] = as_byte_array(orjson.dumps(rules))
    return table


@pytest.mark.parametrize(
    ("lang", "typed", "expected", "distractor"),
    [
        ("ar", "كِتَابٌ", "كتاب", "كاتب"),
        ("ar", "مَدْرَسَةٌ", "مدرسة", "مدرسه"),
        ("ar", "وبالكتاب", "كتاب", "باب"),
        ("ar", "اسلام", "إسلام", "سلام"),
        ("ar", "جمـــيل", "جميل", "جمل"),
        ("he", "סֵפֶר", "ספר", "ספל"),
        ("he", "וכשהילד", "כשהילד", "ילד"),
        ("he", "והשולחנות", "שולחן", "שולח"),
        ("fa", "كتاب\u200cهاي", "کتاب", "کباب"),
        ("fa", "میروم", "می\u200cروم", "روم"),
        ("tr", "KIR", "kır", "kir"),
        ("tr", "İyi", "iyi", "ıyı"),
        ("tr", "Internet", "internet", "ınter"),
        ("tr", "kitaplarımızdan", "kitap", "kita"),
        ("tr", "yogunluk", "yoğunluk", "yogurt"),
        ("tr", "bayildigim", "bayıldı", "bayi"),
        ("tr", "kalir", "kalır", "kaliteli"),
        ("cs", "vyborne", "výborně", "výborného"),
        ("hi", "ज\u093cरूर", "जरूर", "जरा"),
        ("hi", "किताबों", "किताब", "कितना"),
        ("bn", "বইগুলোর", "বইগুলো", "বই"),
        ("ta", "பள்ளிகளில்", "பள்ளி", "பள்ளம்"),
        ("ru", "ЁЛКА", "елка", "белка"),
        ("ru", "еще", "ещё", "щи"),
        ("ru", "замо\u0301к", "замок", "замо"),
        ("sr", "Љубав", "ljubav", "lubav"),
    ],
)
def test_find_reads_a_word_as_typed(lang, typed, expected, distractor):
    assert build_table(lang, [distractor, expected]).find_all(split_words(typed)).tolist() == [1]


@pytest.mark.parametrize(
    ("lang", "negated", "positive"),
    [("tr", "beğenmedim", "beğendim"), ("tr", "lezzetsiz", "lezzet"), ("hu", "boldogtalan", "boldog")],
)
def test_find_never_drops_a_negating_suffix(lang, negated, positive):
    assert build_table(lang, [positive]).find(negated)[0] == UNKNOWN_ROW


@pytest.mark.parametrize("word", ["", "\u064e", "ab\ud83dcdef", "ك" * 100_000], ids=range(4))
def test_find_returns_unknown_for_malformed_words(word):
    assert build_table("ar", ["كتاب"]).find(word)[0] == UNKNOWN_ROW


def test_lookup_joins_vietnamese_syllables_but_not_across_punctuation():
    table = build_table("vi", ["học", "sinh", "học sinh", ","])
    lookup = WordLookup(Space.from_tables({"vi": table}, {"vi": {"rows": len(table)}}))
    ids = lookup.encode(["Học sinh học, sinh"], ["vi"]).ids
    assert [table.words[row] for row in ids - lookup.word_ids.first["vi"]] == ["học sinh", "học", ",", "sinh"]


def test_variant_shares_the_rows_of_its_original():
    original = Space.from_tables({"hr": build_table("hr", ["kuća", "ljubav"])}, {"hr": {}})
    notes = original.notes | {"sr": original.notes["hr"] | {VARIANT_OF: "hr"}}
    files = {**original.stored.files, f"sr/{ORTHOGRAPHY_FILE}": as_byte_array(orjson.dumps(get_rules("sr")))}
    space = Space(Artifact("space", {"pivot": "hr", "languages": notes}, files))
    assert space["sr"].find_all(["кућа", "ljubav"]).tolist() == [0, 1]
    assert space["hr"].find("кућа")[0] == UNKNOWN_ROW
