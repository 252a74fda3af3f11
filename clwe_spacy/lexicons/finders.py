"""One `OpinionFinder` per language, and the choice of a language for a lexicon that states none."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice

from clwe_spacy.core.errors import log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.languages import assign_languages
from clwe_spacy.records.record import Record
from clwe_spacy.text.segmentation import segment
from clwe_spacy.text.token_offsets import Segmenter, Tokenizer, normalize_token
from clwe_spacy.text.tokenization import split_words
from clwe_spacy.text.word_evidence import UNSPACED_LANGUAGES
from clwe_spacy.vectors.orthography import Orthography, get_rules
from labelling_rules.sentiment.lexicon import UNSTATED_LANGUAGE, Lexicon, format_carry_advice
from labelling_rules.sentiment.opinions import OpinionFinder, Scoring
from labelling_rules.sentiment.shifters import ROLES, Shifters, get_shifters

_MIN_WORDS_FOR_DETECTION = 100  # the language of a lexicon with this many words is detected reliably
_MAX_SAMPLED_TEXTS = 1000  # texts that decide the language of a smaller lexicon


def make_tokenizer(lang: str, extra_words: Iterable[str] = ()) -> Tokenizer:
    """Return a tokenizer for `lang`.

    Chinese, Japanese and Korean are segmented into the words of the bundled space and `extra_words`. An extra word
    that ends in `*` is a prefix. In a language with spelling rules, a variant of an extra word is read as that word.
    """
    if rules := get_rules(lang):
        return Tokenizer(_SpellingMatcher(Orthography(rules), extra_words).respell_token)
    if lang not in UNSPACED_LANGUAGES:
        return Tokenizer()
    from clwe_spacy.vectors.space import get_shared_space

    words = list(extra_words)
    vocabulary = {word.removesuffix("*") for word in words}
    prefixes = tuple(word[:-1] for word in words if word.endswith("*"))
    return Tokenizer(partial(_segment_run, get_shared_space(None)[lang].segment, vocabulary, prefixes))


class _SpellingMatcher:
    """Maps a token to the word of `entries` from which it differs only in spelling or clitics, by `orthography`."""

    def __init__(self, orthography: Orthography, entries: Iterable[str]) -> None:
        self._orthography = orthography
        words = split_words(" ".join(entries))
        self._listed_words = set(map(normalize_token, words))
        self._words_by_key = {self._compute_key(word): word for word in words}

    def _compute_key(self, word: str) -> str:
        return normalize_token(self._orthography.normalize(word))

    def respell_token(self, token: str) -> list[str]:
        """Return the matching word, or else `token`, as the only segment of `token`."""
        if normalize_token(token) not in self._listed_words:
            key = self._compute_key(token)
            for candidate in (key, *self._orthography.strip_affixes(key)):
                if candidate in self._words_by_key:
                    return [self._words_by_key[candidate]]
        return [token]


def _segment_run(segmenter: Segmenter, vocabulary: Collection[str], prefixes: tuple[str, ...], run: str) -> list[str]:
    """Split the words of `segmenter` further where they consist of entries: 不好 is a negator and an opinion word."""

    def find_prefixes(text: str) -> list[tuple[str, float]]:
        # Equal costs select the split with the fewest words.
        return [(text[:length], 1.0) for length in range(1, len(text) + 1) if text[:length] in vocabulary]

    words = []
    for word in segmenter(run):
        parts = segment(word, find_prefixes)
        words += parts if word.startswith(prefixes) or all(part in vocabulary for part in parts) else [word]
    return words


def detect_lexicon_language(entries: Iterable[str]) -> str | None:
    """Detect the language of an evenly spaced sample of `entries`, which may be sorted alphabetically."""
    from clwe_spacy.vectors.language_resolver import get_resolver

    words = [word for word in entries if word.isalpha()]
    return get_resolver().resolve(" ".join(words[:: max(len(words) // _MIN_WORDS_FOR_DETECTION // 2, 1)])).lang


def format_language_counts(counts: Counter[str | None]) -> str:
    return ", ".join(f"{count:,} {lang or 'of unknown language'}" for lang, count in counts.most_common())


class OpinionFinderCache:
    """Creates each language's finder on first use. `skipped_counts` counts the texts in other languages."""

    def __init__(self, lexicon: Lexicon, scoring: Scoring, user_shifters: Mapping[str, Shifters]) -> None:
        self.lexicon, self.scoring, self.user_shifters = lexicon, scoring, user_shifters
        self.skipped_counts: Counter[str | None] = Counter()
        self._languages = list(lexicon.scores)
        self._finders: dict[str, OpinionFinder] = {}

    def __getitem__(self, lang: str) -> OpinionFinder:
        if lang not in self._finders:
            scores, shifters = self.lexicon[lang], get_shifters(lang, self.user_shifters)
            tokenizer = make_tokenizer(lang, chain(scores, *(shifters[role] for role in ROLES)))
            shifters = {name: [word.removesuffix("*") for word in words] for name, words in shifters.items()}
            self._finders[lang] = OpinionFinder(lang, scores, shifters, tokenizer, self.scoring)
        return self._finders[lang]

    def assign_languages(self, records: Iterable[Record]) -> Iterator[Record]:
        """Yield `records` with their languages resolved, and choose the lexicon's language if it states none."""
        stream = assign_languages(records)
        if UNSTATED_LANGUAGE in self._languages:
            sample = list(islice(stream, _MAX_SAMPLED_TEXTS))
            stream = chain(sample, stream)
            if lang := self._infer_lexicon_language(sample):
                self._languages = [lang]
                if any(record.lang != lang for record in sample):
                    log.info("the lexicon states no language, and is used for %s; state it with %s=FILE", lang, lang)
        yield from stream

    def get_for_record(self, record: Record) -> OpinionFinder | None:
        """Return the finder for a record from `assign_languages`. If there is none, count the record as skipped."""
        if record.lang and record.lang in self._languages:
            return self[record.lang]
        if record.text.strip():
            self.skipped_counts[record.lang] += 1
        return None

    def format_skipped_message(self) -> str:
        texts = format_count(self.skipped_counts.total(), "text[s] [is|are]")
        counts = format_language_counts(self.skipped_counts)
        message = f"{texts} in a language for which the lexicon has no entries ({counts})."
        if (source := self._languages[0]) and (target := self._suggest_target_language()):
            message += f" {format_carry_advice(source, target)}"
        return f"{message} (If the lexicon's language is wrong, state it with LANG=FILE.)"

    def warn_about_skipped(self) -> None:
        if self.skipped_counts:
            warn(self.format_skipped_message())

    def _suggest_target_language(self) -> str | None:
        """Return the most frequent skipped language, preferring those of the bundled space."""
        from clwe_spacy.vectors.space import get_shared_space

        languages = [lang for lang, _ in self.skipped_counts.most_common() if lang]
        return next(chain(filter(get_shared_space(None).__contains__, languages), languages), None)

    def _infer_lexicon_language(self, sample: Sequence[Record]) -> str | None:
        """Detect the language of a large lexicon. A small one gets that of the texts that match it most often."""
        words = [word for word in self.lexicon.scores[UNSTATED_LANGUAGE] if word.isalpha()]
        if len(words) >= _MIN_WORDS_FOR_DETECTION and (lang := detect_lexicon_language(words)):
            return lang
        entries, tokenizer = {word.lower() for word in words}, Tokenizer()
        text_counts = Counter(record.lang for record in sample if record.lang)
        match_counts = Counter(
            record.lang for record in sample if not entries.isdisjoint(tokenizer.tokenize(record.text).words)
        )
        return max(text_counts, key=lambda lang: (match_counts[lang], text_counts[lang]), default=None)
