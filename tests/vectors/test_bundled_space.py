"""The bundled space, and spaces that extend it."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from clwe_spacy import ClweError, Space, align
from clwe_spacy.text.tokenization import split_words
from clwe_spacy.vectors.aligned import EXACT_MATCH
from clwe_spacy.vectors.repair import COMMON_WORDS_FILE, build_common_words_file
from clwe_spacy.vectors.space import is_bundled_identity

# By language: "dog", then two antonyms that a shared stem, a pruned table or a teacher would confuse.
MAPPED_WORDS = {
    "ca": "gos satisfet insatisfet",
    "da": "hund tilfreds utilfreds",
    "de": "Hund freundlich unfreundlich",
    "el": "σκύλος ευγενικός αγενής",
    "en": "dog friendly unfriendly",
    "es": "perro satisfecho insatisfecho",
    "fi": "koira ystävällinen epäystävällinen",
    "fr": "chien satisfait insatisfait",
    "hr": "pas ljubazan neljubazan",
    "it": "cane cortese scortese",
    "ja": "犬 親切 不親切",
    "ko": "강아지 친절 불친절",
    "lt": "šuo patenkintas nepatenkintas",
    "mk": "куче љубезен нељубезен",
    "nb": "hund vennlig uvennlig",
    "nl": "hond vriendelijk onvriendelijk",
    "pl": "pies uprzejma nieuprzejma",
    "pt": "cachorro satisfeita insatisfeita",
    "ro": "câine mulțumit nemulţumit",
    "sl": "pes prijazen neprijazen",
    "sv": "hund vänlig ovänlig",
    "zh": "狗 好吃 难吃",
}
WORD_LIST_WORDS = {
    "ar": "كلب جيد سيء",
    "bg": "куче доволен недоволен",
    "bn": "কুকুর সন্তুষ্ট অসন্তুষ্ট",
    "bs": "pas ljubazan neljubazan",
    "cs": "pes příjemná nepříjemná",
    "fa": "سگ راضی ناراضی",
    "he": "כלב אדיב חצוף",
    "hi": "कुत्ता संतुष्ट असंतुष्ट",
    "hu": "kutya udvarias udvariatlan",
    "id": "anjing sopan kasar",
    "is": "hundur ánægður óánægður",
    "lv": "suns apmierināta neapmierināta",
    "ms": "anjing sopan kasar",
    "ru": "собака довольны недовольны",
    "sk": "pes príjemná nepríjemná",
    "sr": "пас љубазан нељубазан",
    "ta": "நாய் திருப்தி அதிருப்தி",
    "tl": "aso mabait bastos",
    "tr": "köpek mutlu mutsuz",
    "uk": "собака задоволена незадоволена",
    "ur": "کتا خوش ناراض",
    "vi": "chó vui buồn",
}
WORDS = MAPPED_WORDS | WORD_LIST_WORDS
FIRST_RELEASE_IDENTITY = "de:636d4ff591448a8d+fr:909f56fffd59e8dd+en:f044a9112f0e52b2+es:c7cb81dcdb5946c8"


@pytest.fixture(scope="module")
def space():
    return Space()


def test_bundled_languages(space):
    assert set(space.languages) == set(WORDS)


def test_coordinates_are_those_of_first_release(space):
    assert space.fingerprint == "636d4ff591448a8d" and space.is_bundled


def test_identity_of_first_release_counts_as_bundled():
    assert is_bundled_identity(FIRST_RELEASE_IDENTITY) and not is_bundled_identity(f"{FIRST_RELEASE_IDENTITY}+ja:0")


def test_pickle_excludes_bundled_tables(space):
    assert len(pickle.dumps(space)) < 200


@pytest.mark.parametrize("lang", WORDS)
def test_word_is_close_to_its_english_translation(space, lang):
    [dog] = space.vectors(WORDS[lang].split()[:1], lang)
    cosines = space.vectors(["dog", "cat", "horse", "bird", "house"], "en") @ dog
    assert cosines.argmax() == 0 and cosines[0] > 0.6


@pytest.mark.parametrize("lang", WORDS)
def test_antonyms_differ_in_polarity(space, lang):
    positive, negative = space.vectors(WORDS[lang].split()[1:], lang)
    polarity_axis = np.array([1, 1, -1, -1]) @ space.vectors(["nice", "pleased", "rude", "unhappy"], "en")
    assert (positive - negative) @ polarity_axis > 0.3


@pytest.mark.parametrize("lang", WORDS)
def test_punctuation_has_rows(space, lang):
    assert {space[lang].find(sign)[1] for sign in ("?!.,。" if lang in MAPPED_WORDS else "?!.,")} == {EXACT_MATCH}


@pytest.mark.parametrize("lang", MAPPED_WORDS)
def test_stored_common_words_match_index(space, lang):
    assert space[lang].files[COMMON_WORDS_FILE].tobytes() == build_common_words_file(space[lang].index).tobytes()


@pytest.mark.parametrize(
    ("lang", "typed", "expected"),
    [
        ("ar", "وَبِالْكِتَابِ", "book"),
        ("fa", "كتاب\u200cها", "books"),
        ("he", "וְהַמֶּמְשָׁלָה", "government"),
        ("hi", "किताबों", "books"),
        ("ru", "САМОЛЁТОМ", "airplane"),
        ("sr", "Књига", "book"),
        ("ta", "பள்ளிகளில்", "school"),
        ("tr", "KİTAPLARIMIZDAN", "book"),
        ("vi", "Học sinh", "students"),
    ],
)
def test_word_as_typed_is_close_to_its_translation(space, lang, typed, expected):
    table = space[lang]
    [vector] = table.vectors(table.find_all(table.join_phrases(split_words(typed))))
    assert vector @ space.vectors([expected], "en")[0] > 0.5


@pytest.mark.parametrize(("lang", "forms"), [("ru", "вода воды"), ("hi", "पानी"), ("tr", "su"), ("cs", "voda vody")])
def test_translate_into_word_list_language_returns_a_frequent_form(space, lang, forms):
    [(translation, _)] = space.translate("water", "en", lang)["water"]
    assert translation in forms.split()


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("ja", "問題 は あり ませ ん でし た"),
        ("zh", "这个 产品 质量 不好"),
        ("zh", "這個 產品"),
        ("ko", "맛없 었 습니다"),
    ],
)
def test_segment_splits_unspaced_text(space, lang, text):
    assert space[lang].segment(text.replace(" ", "")) == text.split()


@pytest.fixture(scope="module")
def extension_directory(examples, tmp_path_factory):
    directory = tmp_path_factory.mktemp("extension") / "space"
    align({}, directory, parallel={lang: examples / f"parallel.{lang}.txt" for lang in ("en", "eo")}, extend="bundled")
    return directory


def test_extension_stores_only_new_tables(extension_directory):
    assert sorted(path.name for path in extension_directory.iterdir()) == ["eo", "space.json"]


def test_extension_includes_bundled_languages(space, extension_directory):
    extension = Space(extension_directory)
    assert extension.languages == [*space.languages, "eo"]
    assert not extension.is_bundled and extension.with_bundled() is extension


def test_extension_survives_pickling(extension_directory):
    extension = pickle.loads(pickle.dumps(Space(extension_directory)))
    assert extension.translate("hundo", "eo", "de")["hundo"][0][0] == "Hund"


def test_with_bundled_adds_languages_to_space_with_bundled_pivot(space, extension_directory):
    """The space holds a copy of the pivot, like an extension that release 0.1.0 wrote."""
    artifact = Space(extension_directory).stored
    info = {"pivot": "de", "languages": {"de": space.notes["de"], **artifact.info["languages"]}}
    files = {**artifact.files, **{f"de/{name}": file for name, file in space["de"].files.items()}}
    old_space = Space(replace(artifact, info=info, files=files))
    new_space = old_space.with_bundled()
    assert old_space.languages == ["de", "eo"] and new_space.languages == [*space.languages, "eo"]
    np.testing.assert_array_equal(new_space.vectors(["hundo"], "eo"), old_space.vectors(["hundo"], "eo"))


def test_with_bundled_ignores_space_with_other_pivot(toy_space):
    assert Space(toy_space).with_bundled().languages == ["de", "fr"]


@pytest.mark.parametrize("lang", ["it", "tr"])
def test_user_table_replaces_bundled_table(examples, lang):
    paths = {"en": examples / "parallel.en.txt", lang: examples / "parallel.eo.txt"}
    extension = align({}, parallel=paths, extend="bundled")
    assert "hundo" in extension[lang].words and extension.stored_languages == [lang]


def test_user_table_cannot_replace_pivot(examples):
    with pytest.raises(ClweError, match="de would be in the space twice"):
        align({"de": examples / "tiny.vec"}, extend="bundled")


@pytest.mark.parametrize(("lang", "typed", "standard"), [("tr", "kotu", "kötü"), ("ar", "مدرسه", "مدرسة")])
def test_informal_spelling_of_a_frequent_word_has_its_row(space, lang, typed, standard):
    assert space[lang].find(typed)[0] == space[lang].find(standard)[0]
