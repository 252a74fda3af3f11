"""Translate-train: machine translations of the training texts as additional training data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import langcodes
import numpy as np

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.core.devices import find_device
from clwe_spacy.core.errors import ClweError, import_optional, log
from clwe_spacy.core.progress import track_progress
from clwe_spacy.encoders.encoder import ADD_LANGUAGE_ADVICE
from clwe_spacy.encoders.module_config import truncate_text
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.vectors.language_resolver import get_resolver

_LANGUAGE_TOKEN = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2}|__[a-z]{2,3}__")  # deu_Latn, de_DE, __de__
_TRANSLATION_WEIGHT = 0.3  # relative to the original text, since a translation is redundant and sometimes wrong
_BATCH_TEXTS = 16  # bounds the decoder's memory
_MAX_INPUT_TOKENS = 256  # translation models are trained on sentences, and degrade on longer input
_MAX_LENGTH_RATIO = 2  # of output to input tokens; longer output is a repetition loop
_EXTRA_OUTPUT_TOKENS = 8  # added to that limit, since one word may need several tokens


class Translator:
    """A Hugging Face sequence-to-sequence model. Decoding is greedy, and thus deterministic.

    The language pair is selected by language tokens (NLLB, M2M-100, mBART-50) or by a prompt (T5). Any other model,
    such as OPUS-MT, is assumed to support one pair.
    """

    def __init__(self, name: str, device: str = "cpu") -> None:
        transformers = import_optional("transformers", "transformer")
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            network = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError, ImportError) as error:
            raise ClweError(f"the translator {name!r} cannot be loaded: {error}") from error
        self.name, self._network = name, network.float().to(find_device(device))

    def __call__(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        prefix, options = self._configure_pair(source, target)
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))  # minimises padding
        translations = [""] * len(texts)
        for start in track_progress(range(0, len(texts), _BATCH_TEXTS), f"translating into {target}"):
            rows = order[start : start + _BATCH_TEXTS]
            prompts = [prefix + truncate_text(texts[row], _MAX_INPUT_TOKENS) for row in rows]
            for row, translation in zip(rows, self._generate(prompts, options), strict=True):
                translations[row] = translation
        return translations

    def _generate(self, prompts: list[str], options: dict[str, Any]) -> list[str]:
        inputs = self._tokenizer(
            prompts, padding=True, truncation=True, max_length=_MAX_INPUT_TOKENS, return_tensors="pt"
        )
        ids, mask = (inputs[name].to(self._network.device) for name in ("input_ids", "attention_mask"))
        max_length = _MAX_LENGTH_RATIO * ids.shape[1] + _EXTRA_OUTPUT_TOKENS
        output_ids = self._network.generate(
            ids, attention_mask=mask, max_length=max_length, num_beams=1, do_sample=False, **options
        )
        return self._tokenizer.batch_decode(output_ids, skip_special_tokens=True)

    def _configure_pair(self, source: str, target: str) -> tuple[str, dict[str, Any]]:
        """Return the prompt prefix and the `generate` options that translate `source` into `target`."""
        if hasattr(self._tokenizer, "src_lang"):
            self._tokenizer.src_lang = self._find_language_token(source).strip("_")
            return "", {"forced_bos_token_id": self._tokenizer.convert_tokens_to_ids(self._find_language_token(target))}
        if "t5" in self._network.config.model_type:
            names = [langcodes.get(lang).language_name("en") for lang in (source, target)]
            return f"translate {names[0]} to {names[1]}: ", {}
        return "", {}

    def _find_language_token(self, lang: str) -> str:
        for token in sorted(filter(_LANGUAGE_TOKEN.fullmatch, self._tokenizer.get_vocab())):
            if normalize_language_code(token.strip("_")) == lang:
                return token
        raise ClweError(f"the translator {self.name!r} does not support the language {lang}.")


class TranslationSupplement:
    """Maps a subset of `data` to its translations, so that translations of held-out texts are never trained on."""

    def __init__(self, model: Model, data: Dataset, translator: str, targets: Sequence[str]) -> None:
        if missing_languages := [lang for lang in targets if not model.encoder.supports_language(lang)]:
            raise ClweError(
                f"the space lacks {', '.join(missing_languages)}, which translate_to names. {ADD_LANGUAGE_ADVICE}"
            )
        translate = Translator(translator, model.encoder.device)
        parts = [
            _translate_dataset(model, data.take(rows), translate, source, target)
            for source, rows in data.encoded.by_language.items()
            for target in targets
            if source and source != target
        ]
        if not parts:
            raise ClweError(f"there is nothing to translate: every text is in {targets[0]}, or in no language.")
        self._translations = Dataset.concatenate(parts)

    def __call__(self, subset: Dataset) -> Dataset:
        return self._translations.take(np.isin(self._translations.group_ids, subset.group_ids))


def _translate_dataset(model: Model, data: Dataset, translate: Translator, source: str, target: str) -> Dataset:
    """Translate `data`. Outputs that are not in `target` are dropped: small models copy or hallucinate some texts."""
    texts = translate(data.encoded.texts.tolist(), source, target)
    [(output_language, _)] = Counter(get_resolver().detect(texts)).most_common(1)
    if output_language != target:
        raise ClweError(
            f"asked to translate {source} into {target}, {translate.name!r} wrote mostly "
            f"{output_language or 'no words'}. Name a translator that supports this pair."
        )
    is_target = np.array(get_resolver().detect(texts, [source, target])) == target
    log.info("training on %s of %s translations into %s", f"{is_target.sum():,}", f"{len(texts):,}", target)
    encoded = model.encoder.encode(texts, [target] * len(texts))
    encoded = replace(encoded, contexts=data.encoded.contexts, in_dialogue=data.encoded.in_dialogue)
    return replace(data, encoded=encoded, weights=_TRANSLATION_WEIGHT * data.weights).take(is_target)
