"""Negators, shifters, hashtags and laughter words in languages of many scripts."""

import numpy as np
import pytest

from clwe_spacy import Record, label
from clwe_spacy.text.negation import compute_negation_mask, get_role
from clwe_spacy.text.tokenization import split_words
from labelling_rules.sentiment.shifters import get_shifters
from parsers.transcripts.marks import describes_laughter

# Model-written. Language, the word for "good", a sentence that affirms it, and one that denies it.
SENTENCES = [
    ("ar", "جيد", "الطعام جيد جدا", "الطعام ليس جيد"),
    ("ar", "جيد", "الطعام جَيِّد", "رخيص وَلَيْسَ جَيِّد"),
    ("ar", "حلو", "لا، الأكل حلو", "الأكل مش حلو"),
    ("bg", "добра", "Храната е добра", "Храната не е добра"),
    ("bn", "ভালো", "খাবার খুব ভালো", "খাবার ভালো ন\u09df"),
    ("bs", "dobra", "Hrana je dobra", "Hrana nije dobra"),
    ("bs", "добра", "Храна је добра", "Храна није добра"),
    ("cs", "dobré", "Jídlo bylo dobré", "Jídlo nebylo dobré"),
    ("fa", "خوب", "غذا خوب بود", "غذا خوب نیست"),
    ("fa", "خوب", "غذا خيلي خوب است", "غذا خوب ن\u064aست"),
    ("fa", "توصیه", "توصیه می\u200cکنم", "توصیه نمی\u200cکنم"),
    ("he", "טוב", "האוכל טוב מאוד", "יקר ולא טוב"),
    ("he", "טוב", "האוכל טוֹב", "האוכל לֹא טוֹב"),
    ("hi", "अच्छा", "महंगा नहीं है। खाना अच्छा है", "खाना अच्छा नहीं है"),
    ("hi", "accha", "khana accha hai", "khana accha nahi hai"),
    ("hu", "jó", "Az étel jó", "Az étel nem jó"),
    ("id", "enak", "Makanannya enak", "Makanannya gak enak"),
    ("is", "góður", "Maturinn er góður", "Maturinn er ekki góður"),
    ("lv", "labs", "Ēdiens ir labs", "Ēdiens nav labs"),
    ("ms", "sedap", "Makanan sedap", "Makanan tak sedap"),
    ("ru", "надёжный", "Очень надежный замок", "Замок не надёжный"),
    ("sk", "dobré", "Jedlo je dobré", "Jedlo nie je dobré"),
    ("sr", "dobra", "Hrana je dobra", "Hrana nije dobra"),
    ("sr", "добра", "Храна је добра", "Храна није добра"),
    ("ta", "நன்றாக", "உணவு நன்றாக உள்ளது", "உணவு நன்றாக இல்லை"),
    ("tl", "masarap", "Masarap ang pagkain", "Hindi masarap ang pagkain"),
    ("tr", "iyi", "Pahalı değil ama iyi", "Yemek iyi değildi"),
    ("tr", "iyi", "ÇOK İYİ", "İYİ DEĞİL"),
    ("uk", "смачна", "Їжа смачна", "Їжа зовсім не смачна"),
    ("ur", "اچھا", "مہنگا نہیں ہے۔ کھانا اچھا ہے", "کھانا اچھا نہیں ہے"),
    ("vi", "ngon", "Món ăn rất ngon", "Món ăn ko ngon"),
]
LANGUAGES = sorted({lang for lang, *_ in SENTENCES})


def compute_negation_flags(text, lang):
    roles = np.array([get_role(word.lower(), lang) for word in split_words(text)], dtype=np.int8)
    return compute_negation_mask(roles, np.zeros(len(roles), dtype=np.intp))


def label_text(text, lang, rules, **parameters):
    return next(label([Record(text, "1", lang)], rules, parameters=parameters)).labels.get("sentiment")


@pytest.mark.parametrize(("lang", "word", "affirmed", "denied"), SENTENCES)
def test_negation_scope_covers_negator_and_opinion_word(lang, word, affirmed, denied):
    assert compute_negation_flags(denied, lang).sum() >= 2


@pytest.mark.parametrize(("lang", "word", "affirmed", "denied"), SENTENCES)
def test_lexicon_rule_inverts_only_the_denied_sentence(lang, word, affirmed, denied):
    labels = [label_text(text, lang, "lexicon", lexicon={word: 2}, margin=0) for text in (affirmed, denied)]
    assert labels == ["positive", "negative"]


@pytest.mark.parametrize("lang", LANGUAGES)
def test_shifters_include_degree_and_contrast_words(lang):
    shifters = get_shifters(lang, {})
    assert all(shifters[key] for key in ("intensifiers", "diminishers", "hypotheticals", "contrasts"))


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("ru", "Наконец отпуск #Счастье", "positive"),
        ("tr", "Yine gecikti #REZALET", "negative"),
        ("hi", "आज छुट्टी है #खुशी", "positive"),
        ("fa", "باز هم تاخیر #غمگین", "negative"),
    ],
)
def test_hashtag_rule_labels_by_cue(lang, text, expected):
    assert label_text(text, lang, "hashtags") == expected


LAUGHTER_DESCRIPTIONS = """يَضْحَكُ, смях, হাসি, smích, می\u200cخندد, צוֹחֵק, हँसते हुए, nevetés, tertawa, hlær, smejas, ketawa,
    СМЕЁТСЯ, smiech, смеје се, சிரிப்பு, tawanan, GÜLÜŞMELER, сміється, ہنستے ہوئے, cười lớn"""


@pytest.mark.parametrize("description", LAUGHTER_DESCRIPTIONS.split(","))
def test_describes_laughter_accepts_laughter_words(description):
    assert describes_laughter(description)


@pytest.mark.parametrize("description", ["без смеха", "بدون ضحك", "mỉm cười", "खाँसी", "gülümser", "כחכוח"])
def test_describes_laughter_rejects_other_events(description):
    assert not describes_laughter(description)
