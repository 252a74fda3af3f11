import os
from types import SimpleNamespace

import numpy as np
import pytest
from toys import spell

from clwe_spacy import ClweError, Record, train
from clwe_spacy.classification.baselines import translation
from clwe_spacy.classification.training.trainer import Trainer

DICTIONARY = {spell("de", meaning): spell("fr", meaning) for meaning in range(1200)}


class FakeTranslator:
    """Translates synthetic German word by word, but copies any text that starts with `copy`."""

    def __init__(self, name, device):
        self.name = name

    def __call__(self, texts, source, target):
        return [text if text.startswith("copy") else " ".join(map(DICTIONARY.get, text.split())) for text in texts]


@pytest.fixture
def options(toy_space, monkeypatch):
    monkeypatch.setattr(translation, "Translator", FakeTranslator)
    resolver = SimpleNamespace(detect=lambda texts, among=(): ["fr" if "qfr" in text else "de" for text in texts])
    monkeypatch.setattr(translation, "get_resolver", lambda: resolver)
    return {"task": "mood", "space": toy_space, "translator": "toy", "translate_to": "French"}


def test_translations_stay_in_the_fold_of_their_source_text(toy, options, monkeypatch):
    train_sets, original = [], Trainer.add_supplements
    monkeypatch.setattr(Trainer, "add_supplements", lambda *args: train_sets.append(original(*args)) or train_sets[-1])
    untranslated_record = Record("copy qdeea qdeeb", lang="de", labels={"mood": "glad"})
    model = train([*toy.records("de", 40), untranslated_record], **options)
    assert model.info["data"]["translated"] == {"fr": "toy"} and model.info["held_out"]["records"] == 41
    assert min(map(len, train_sets)) < max(map(len, train_sets)) == 81
    for data in train_sets:
        german = data.take((data.encoded.languages == "de") & (data.encoded.texts != untranslated_record.text))
        french = data.take(data.encoded.languages == "fr")
        assert french.encoded.texts.tolist() == FakeTranslator("", "")(german.encoded.texts, "de", "fr")
        assert np.array_equal(french.targets, german.targets)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"translate_to": ()}, "require each other"),
        ({"translator": None}, "require each other"),
        ({"translate_to": "de"}, "nothing to translate"),
        ({"translate_to": ["fr", "sw"]}, "the space lacks sw"),
    ],
)
def test_train_rejects_invalid_translation_options(overrides, message, toy, options):
    with pytest.raises(ClweError, match=message):
        train(toy.records("de", 10), **options | overrides)


def test_train_rejects_translations_in_another_language(toy, options):
    records = [Record(f"copy {record.text}", lang="de", labels=record.labels) for record in toy.records("de", 10)]
    with pytest.raises(ClweError, match="de into fr, 'toy' wrote mostly de"):
        train(records, **options)


def build_translator(directory, model_type, tokenizer):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "decoder_attention_heads": 2, "decoder_start_token_id": 2}
    layers = dict.fromkeys(["num_hidden_layers", "decoder_layers", "num_decoder_layers"], 1)
    config = transformers.AutoConfig.for_model(model_type, vocab_size=len(tokenizer), **sizes, **layers)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return translation.Translator(str(directory))


def test_translator_prompts_t5_with_language_names(tmp_path, monkeypatch):
    translator = build_translator(tmp_path, "t5", pytest.importorskip("tiny_transformers").build_tokenizer(48))
    assert len(translator(["a b", ""], "en", "de")) == 2
    monkeypatch.setattr(translator, "_generate", lambda prompts, options: prompts)
    assert translator(["a longer one", "short"], "en", "de") == [
        "translate English to German: a longer one",
        "translate English to German: short",
    ]


def test_translator_selects_nllb_language_tokens(tmp_path, monkeypatch):
    translator = build_translator(tmp_path, "m2m_100", pytest.importorskip("transformers").NllbTokenizer())
    tokenizer = translator._tokenizer
    monkeypatch.setattr(tokenizer, "batch_decode", lambda ids, **_: tokenizer.convert_ids_to_tokens(ids[:, 1].tolist()))
    assert translator(["a"], "fr", "de") == ["deu_Latn"] and tokenizer.src_lang == "fra_Latn"
    with pytest.raises(ClweError, match="does not support the language la"):
        translator(["a"], "fr", "la")


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("CLWE_TRANSFORMER"), reason="CLWE_TRANSFORMER is not set")
def test_translator_runs_pretrained_t5():
    [german] = translation.Translator("google-t5/t5-small")(["The house is small."], "en", "de")
    assert "Haus" in german
