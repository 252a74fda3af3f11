"""The product's features in the bundled languages that are built from word lists."""

from pathlib import Path

import pytest
import spacy

from clwe_spacy import Model, carry_lexicon, similarity

# Model-written: "The doctor treats sick children in the hospital."
SENTENCES = {
    "ar": "يعالج الطبيب الأطفال المرضى في المستشفى.",
    "bg": "Лекарят лекува болните деца в болницата.",
    "bn": "ডাক্তার হাসপাতালে অসুস্থ শিশুদের চিকিৎসা করেন।",
    "cs": "Lékař léčí nemocné děti v nemocnici.",
    "fa": "پزشک کودکان بیمار را در بیمارستان درمان می\u200cکند.",
    "he": "הרופא מטפל בילדים חולים בבית החולים.",
    "hi": "डॉक्टर अस्पताल में बीमार बच्चों का इलाज करता है।",
    "hu": "Az orvos beteg gyerekeket kezel a kórházban.",
    "id": "Dokter itu sedang mengobati anak-anak yang sakit di rumah sakit.",
    "is": "Læknirinn meðhöndlar veik börn á sjúkrahúsinu.",
    "lv": "Ārsts slimnīcā ārstē slimus bērnus.",
    "ms": "Doktor itu merawat kanak-kanak yang sakit di hospital.",
    "ru": "Врач лечит больных детей в больнице.",
    "sk": "Lekár lieči choré deti v nemocnici.",
    "sr": "Лекар лечи болесну децу у болници.",
    "ta": "மருத்துவர் மருத்துவமனையில் நோயுற்ற குழந்தைகளுக்கு சிகிச்சை அளிக்கிறார்.",
    "tl": "Ginagamot ng doktor ang mga batang may sakit sa ospital.",
    "tr": "Doktor hastanede hasta çocukları tedavi ediyor.",
    "uk": "Лікар лікує хворих дітей у лікарні.",
    "ur": "ڈاکٹر ہسپتال میں بیمار بچوں کا علاج کرتا ہے۔",
    "vi": "Bác sĩ điều trị cho trẻ em bị bệnh ở bệnh viện.",
}


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_vectors")
    return nlp


@pytest.mark.parametrize("lang", SENTENCES)
def test_language_is_detected(nlp, lang):
    assert nlp(SENTENCES[lang])._.language in ({"id", "ms"} if lang in ("id", "ms") else {lang})


@pytest.mark.parametrize("lang", SENTENCES)
def test_doc_is_similar_to_its_english_translation(nlp, lang):
    doc = nlp(SENTENCES[lang])
    translation_similarity = similarity(doc, nlp("The doctor treats sick children in the hospital."))
    unrelated_similarity = similarity(doc, nlp("The team won the football match on Sunday."))
    assert translation_similarity > 0.5 and translation_similarity > unrelated_similarity + 0.3


def test_stored_model_reads_new_languages_without_retraining():
    model = Model.load(Path(__file__).parents[1] / "stored/format-2/features")
    predictions = model.predict(list(SENTENCES.values()), lang=list(SENTENCES))
    assert [prediction.lang for prediction in predictions if prediction.label is None] == []


@pytest.mark.parametrize(("lang", "positive", "negative"), [("ru", "отличный", "ужасный"), ("tr", "harika", "berbat")])
def test_carried_lexicon_keeps_polarity(examples, lang, positive, negative):
    scores = carry_lexicon(examples / "lexicon-en.tsv", target=lang)[lang]
    assert scores[positive] > 0 > scores[negative]
