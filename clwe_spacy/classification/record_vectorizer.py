"""Language-independent vectors of texts and records, without a trained model. It does not import scikit-learn."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain, compress
from typing import Any

import numpy as np

from clwe_spacy.classification.models.inputs import Languages, resolve_languages
from clwe_spacy.classification.models.pretrained import PretrainedFeatures
from clwe_spacy.core.errors import ClweError, PathLike, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.core.progress import track_progress
from clwe_spacy.encoders import ENCODERS
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import EncoderSpec, TextEncoder
from clwe_spacy.records.record import Record
from clwe_spacy.storage import cache
from clwe_spacy.text.cleaning import clean_text
from clwe_spacy.vectors.space import Space, get_shared_space
from clwe_spacy.vectors.table import Matrix

ENCODER_NAMES = ("aligned", "sentence")
# The kinds of vectors.
FEATURES = "features"  # the input of a linear head
MEANINGS = "meanings"  # shorter unit vectors, whose cosine measures similarity

_RECORD_DTYPES = {FEATURES: np.float16, MEANINGS: np.float32}  # features are wide, and are read only once
_BATCH_TEXTS = 2000  # bounds the memory of one step
_MAX_LISTED_LANGUAGES = 5  # keeps a warning on one line


@dataclass
class Vectorizer:
    """Encodes texts as rows that are comparable across languages. The row of an unreadable text is zero.

    Attributes:
        encoder: One of ENCODER_NAMES.
        transformer: The name or directory of a sentence transformer. It implies the sentence encoder.
        space: The space of the word vectors; by default the bundled one.
        use_cache: Whether `load_or_encode` keeps vectors on disk.
    """

    encoder: str = "aligned"
    transformer: PathLike | None = None
    space: Space | PathLike | None = None
    use_cache: bool = False

    def __post_init__(self) -> None:
        if self.encoder not in ENCODER_NAMES:
            raise ClweError(f"the encoder is one of {', '.join(ENCODER_NAMES)}, not {self.encoder!r}.")
        if self.transformer:
            self.encoder = "sentence"

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Vectorizer, (self.encoder, self.transformer, self.space, self.use_cache)

    @cached_property
    def text_encoder(self) -> TextEncoder:
        space = self.space if isinstance(self.space, Space) else get_shared_space(self.space)
        spec = EncoderSpec(self.encoder, source=str(self.transformer) if self.transformer else None, clean_text=True)
        return ENCODERS[self.encoder](spec, space.with_bundled())

    @cached_property
    def extractor(self) -> PretrainedFeatures:
        return PretrainedFeatures(self.text_encoder, PretrainedFeatures.load_initial_files(self.text_encoder))

    @cached_property
    def identity(self) -> str:
        """A fingerprint that is equal only if every text gets the same vectors. Reading it loads the encoder."""
        space = self.extractor.lookup.space
        installation = cache.compute_installation_fingerprint()
        return cache.compute_fingerprint([installation, space.identity, self.text_encoder.spec])

    def encode_texts(self, texts: Sequence[str], languages: Sequence[str | None], *kinds: str) -> cache.Arrays:
        """Return a matrix for each of `kinds`, for one non-empty batch of `texts` with resolved `languages`."""
        return self._extract_vectors(self.text_encoder.encode(texts, languages), kinds)

    def _extract_vectors(self, batch: EncodedBatch, kinds: Sequence[str]) -> cache.Arrays:
        functions = {FEATURES: self.extractor.extract_text_features, MEANINGS: self.extractor.compute_embeddings}
        return {kind: functions[kind](batch) * batch.readable[:, None] for kind in kinds}

    def transform(self, inputs: Iterable[Any], lang: Languages = None) -> Matrix:
        """Return the features of `inputs`, which are given with `lang` as for `Model.predict`."""
        texts, languages = resolve_languages(inputs, lang, self.text_encoder.space)
        features = np.empty((len(texts), len(self.extractor.build_text_penalties())), dtype=np.float32)
        for start in range(0, len(texts), _BATCH_TEXTS):
            rows = slice(start, start + _BATCH_TEXTS)
            features[rows] = self.encode_texts(texts[rows], languages[rows], FEATURES)[FEATURES]
        return features

    def encode_records(
        self, records: Sequence[Record], *kinds: str, cleaned_texts: Sequence[str] | None = None
    ) -> cache.Arrays:
        """Return a matrix for each of `kinds`, for `records` with resolved languages. It shows a progress bar.

        `cleaned_texts` has the result of `clean_text` for each record, if the caller has computed it already.
        """
        matrices: cache.Arrays = {}
        languages = [record.lang for record in records]
        order = np.argsort([lang or "" for lang in languages], kind="stable")  # so that a language's words stay cached
        with track_progress(None, "encoding", total=len(records), unit=" texts") as bar:
            for rows in map(list, batched(order.tolist(), _BATCH_TEXTS, strict=False)):
                texts = [cleaned_texts[row] if cleaned_texts else clean_text(records[row].own_text) for row in rows]
                batch = self.text_encoder.encode_verbatim(texts, [languages[row] for row in rows])
                for kind, vectors in self._extract_vectors(batch, kinds).items():
                    if kind not in matrices:
                        matrices[kind] = np.empty((len(records), vectors.shape[1]), dtype=_RECORD_DTYPES[kind])
                    matrices[kind][rows] = vectors
                bar.update(len(rows))
        return matrices

    def load_or_encode(
        self, records: Sequence[Record], *kinds: str, cleaned_texts: Sequence[str] | None = None
    ) -> cache.Arrays:
        """Return the result of `encode_records`, through the cache if `use_cache`. It stores only the vectors."""
        cache.evict_entries()  # even without `use_cache`, or an entry would never expire
        if not self.use_cache or len(records) < cache.MIN_RECORDS:
            return self.encode_records(records, *kinds, cleaned_texts=cleaned_texts)
        key = cache.compute_fingerprint(chain([self.identity], iter_texts_and_languages(records)))
        if not (matrices := cache.load_entry(key, kinds)):
            cache.save_entry(key, matrices := self.encode_records(records, *kinds, cleaned_texts=cleaned_texts))
        return matrices


def iter_texts_and_languages(records: Sequence[Record]) -> Iterator[str | None]:
    """Yield the text and the language of each of `records`, which together determine its vectors."""
    return chain.from_iterable((record.own_text, record.lang) for record in records)


def describe_unreadable_texts(languages: Sequence[str | None]) -> str:
    """Return a message about the texts without a vector, given their `languages`."""
    counts = Counter(lang or "no language" for lang in languages).most_common(_MAX_LISTED_LANGUAGES)
    advice = " For a language that the space lacks, use --encoder sentence." if any(languages) else ""
    return (
        f"{format_count(len(languages), 'text[s] [has|have] too few known words')} "
        f"({', '.join(f'{lang}: {count:,}' for lang, count in counts)}).{advice}"
    )


def warn_of_unreadable(records: Sequence[Record], readable: np.ndarray, consequence: str) -> None:
    """Warn about the `records` where the mask `readable` is false. The sentence `consequence` ends the warning."""
    if not readable.all():
        warn(f"{describe_unreadable_texts([record.lang for record in compress(records, ~readable)])} {consequence}")
