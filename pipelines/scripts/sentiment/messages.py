"""Generate labelled messages from the model-written word lists and templates in pipelines/sentiment."""

import random
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

MATERIAL_DIRECTORY = Path(__file__).parents[2] / "sentiment"
LABELS = ("negative", "neutral", "positive")

Target = tuple[float, float, float]  # the probability of each of LABELS
NEGATIVE: Target = (0.98, 0.01, 0.01)
NEUTRAL: Target = (0.02, 0.96, 0.02)
POSITIVE: Target = (0.01, 0.01, 0.98)
MILDLY_NEGATIVE: Target = (0.8, 0.1, 0.1)
MILDLY_POSITIVE: Target = (0.1, 0.1, 0.8)

_TARGET_BY_LABEL = dict(zip(LABELS, (NEGATIVE, NEUTRAL, POSITIVE), strict=True))
_AFFIRMED_TARGETS = {"good": POSITIVE, "bad": NEGATIVE, "plain": NEUTRAL}
_NEGATED_TARGETS = {"good": NEGATIVE, "bad": (0.05, 0.05, 0.9), "plain": (0.15, 0.8, 0.05)}
_CUE_TARGETS = {"negative": (0.45, 0.53, 0.02), "positive": (0.02, 0.53, 0.45)}  # a cue alone is still neutral
_SLOTS = {"<adjective>": "adjectives", "<verb>": "verbs", "<noun>": "nouns"}
_CHOICE = re.compile(r"\{([^{}]*)\}")
_UNSPACED_LANGUAGES = ("ja", "zh")
_FRAMES_PER_WORD = 3  # how often each listed word is affirmed, and how often negated
_MISSPELLINGS_PER_WORD = 3
_MIN_MISSPELLED_LENGTH = 4  # misspelling a shorter word usually gives another word
_DRAWS_PER_ALTERNATIVE = 2  # a template is drawn this often for each of its alternatives
_RANDOM_SUBJECT_PROBABILITY = 0.35  # of a random neutral word as the subject, so that subjects carry no label
_FILLER_WORD_COUNTS = range(1, 6)  # random neutral words before a message, for the same reason
_LOWERCASE_PROBABILITY = 0.25  # messages are often typed without capitals
_NO_FULL_STOP_PROBABILITY = 0.3  # messages are often typed without final punctuation
_HOMOGRAPH_ROUNDS = 8  # the rarer reading of a homograph must outweigh the commoner one in the reviews
_DRAWS_PER_NON_ANSWER = 8  # non-answers are few, and most contain a negator, which is evidence for `negative` elsewhere
_DRAWS_PER_QUESTION_KIND = 160  # the label depends on question and answer jointly, which takes many examples to learn
_BARE_ANSWER_PROBABILITY = 0.6  # of the first entry of `yes` or `no`, which is by far the most frequent in real text
# By kind of question: the target after an affirmative answer, and after a negative answer.
_ANSWER_TARGETS = {"good": (POSITIVE, NEGATIVE), "bad": (NEGATIVE, POSITIVE), "plain": (NEUTRAL, NEUTRAL)}


@dataclass(frozen=True)
class Example:
    text: str
    lang: str
    target: Target
    weight: float = 1.0


def _split_items(words: str) -> list[str]:
    return [" ".join(word.split()) for word in words.split(",") if word.strip()]


def _split_lines(templates: str) -> list[str]:
    return templates.strip().splitlines()


def list_languages() -> list[str]:
    return sorted(path.stem for path in MATERIAL_DIRECTORY.glob("??.toml"))


class MessageGenerator:
    """Generates messages in `lang`. `neutral_words` serve as random subjects."""

    def __init__(self, lang: str, neutral_words: Sequence[str] = ()) -> None:
        self.lang, self._random = lang, random.Random(lang)
        self._data = tomllib.loads((MATERIAL_DIRECTORY / f"{lang}.toml").read_text(encoding="utf-8"))
        self._signs = tomllib.loads((MATERIAL_DIRECTORY / "signs.toml").read_text(encoding="utf-8"))
        self._things, self._intensifiers = _split_items(self._data["things"]), _split_items(self._data["intensifiers"])
        self._neutral_words = neutral_words or self._things

    def list_words(self, kind: str) -> list[str]:
        """Return all listed words of `kind`: "good", "bad" or "plain"."""
        return [word for words in self._data[kind].values() for word in _split_items(words)]

    def get_intensifiers(self) -> list[str]:
        return self._intensifiers

    def generate_words(self) -> Iterator[Example]:
        """Generate each listed word as a one-word message."""
        for kind, target in _AFFIRMED_TARGETS.items():
            yield from (Example(word, self.lang, target) for word in self.list_words(kind))
        yield from (Example(thing, self.lang, NEUTRAL) for thing in self._things)

    def generate_cues(self) -> Iterator[Example]:
        """Generate each word that has no polarity itself, but occurs mostly in complaints or mostly in praise."""
        for label, words in self._data.get("cues", {}).items():
            for word in _split_items(words):
                # Two distinct texts, since a lexical model drops a feature that occurs in only one.
                yield from (Example(text, self.lang, _CUE_TARGETS[label]) for text in (word, f"{word}."))

    def generate_messages(self) -> Iterator[Example]:
        return self._expand_templates(self._data["messages"])

    def generate_homographs(self) -> Iterator[Example]:
        """Generate messages with words that are opinion words in one position and function words in another."""
        for _ in range(_HOMOGRAPH_ROUNDS):
            yield from self._expand_templates(self._data["homographs"])

    def generate_requests(self) -> Iterator[Example]:
        """Generate requests for improvement (negative) and routine requests (neutral), mostly with a polite phrase."""
        requests = self._data["requests"]
        politeness = "{" + "|".join([*_split_items(requests["politeness"]), ""]) + "}"
        templates = {label: requests[label].replace("<polite>", politeness) for label in ("negative", "neutral")}
        for _ in range(_DRAWS_PER_ALTERNATIVE):
            yield from self._expand_templates(templates)

    def generate_non_answers(self) -> Iterator[Example]:
        """Generate survey answers that carry no opinion, such as "not applicable" or a bare "yes"."""
        survey = self._data["survey"]
        answers = _split_items(survey["non_answers"]) + [_split_items(survey[key])[0] for key in ("yes", "no")]
        full_stop = "。" if self.lang in _UNSPACED_LANGUAGES else "."
        for answer in answers * _DRAWS_PER_NON_ANSWER:
            yield self._make_example(answer.rstrip(".") + self._random.choice(["", full_stop]), NEUTRAL)

    def generate_answered_questions(self) -> Iterator[Example]:
        """Generate yes/no questions followed by their answer. A negative answer inverts the question's polarity."""
        questions = self._data["questions"]
        separator = "" if self.lang in _UNSPACED_LANGUAGES else " "
        for kind, targets in _ANSWER_TARGETS.items():
            templates = _split_lines(questions[kind])
            if kind != "plain":
                templates += _split_lines(questions.get("adjective", ""))
            adjectives = _split_items(self._data[kind]["adjectives"])
            for _ in range(_DRAWS_PER_QUESTION_KIND):
                question = self._resolve_choices(self._random.choice(templates))
                question = question.replace("<adjective>", self._random.choice(adjectives))
                for key, target in zip(("yes", "no"), targets, strict=True):
                    yield self._make_example(question + separator + self._draw_answer(key), target)

    def _draw_answer(self, key: str) -> str:
        """Draw an entry of the list `key` ("yes" or "no"), with its final punctuation."""
        answers = _split_items(self._data["survey"][key])
        answer = answers[0] if self._random.random() < _BARE_ANSWER_PROBABILITY else self._random.choice(answers)
        return answer.capitalize() + self._random.choice(["", ".", "!"])

    def _expand_templates(self, templates_by_label: dict[str, str]) -> Iterator[Example]:
        for label, templates in templates_by_label.items():
            for template in _split_lines(templates):
                for _ in range(_DRAWS_PER_ALTERNATIVE * (template.count("|") + 1)):
                    yield self._make_example(template, _TARGET_BY_LABEL[label])

    def generate_framed_words(self) -> Iterator[Example]:
        """Generate affirmative and negated sentences for each listed word."""
        for kind in _AFFIRMED_TARGETS:
            for slot, name in _SLOTS.items():
                words = _split_items(self._data[kind].get(name, ""))
                for word in words * _FRAMES_PER_WORD:
                    yield self.frame_word(word, kind, negated=False, slot=slot, others=words)
                    yield self.frame_word(word, kind, negated=True, slot=slot, others=words)

    def generate_misspellings(self) -> Iterator[Example]:
        """Generate misspelled adjectives, alone and in a sentence. Spelling repair resolves most, but not all."""
        for kind in ("good", "bad"):
            for word in _split_items(self._data[kind]["adjectives"]) * _MISSPELLINGS_PER_WORD:
                if word.isalpha() and len(word) >= _MIN_MISSPELLED_LENGTH:
                    misspelling = self._misspell(word)
                    yield Example(misspelling, self.lang, _AFFIRMED_TARGETS[kind])
                    yield self.frame_word(misspelling, kind, negated=False)

    def _misspell(self, word: str) -> str:
        """Return `word` with one inner letter deleted, transposed, doubled or tripled."""
        index = self._random.randrange(1, len(word) - 1)
        letter, following = word[index], word[index + 1]
        changed = self._random.choice([following, following + letter, letter * 2 + following, letter * 3 + following])
        return word[:index] + changed + word[index + 2 :]

    def frame_word(
        self, word: str, kind: str, *, negated: bool, slot: str = "<adjective>", others: Sequence[str] = ()
    ) -> Example:
        """Insert `word` into a random frame that has `slot`. One of `others` fills a second occurrence of it."""
        frames = _split_lines(self._data["frames"]["denied" if negated else "affirmed"])
        frame = self._resolve_choices(self._random.choice([frame for frame in frames if slot in frame]))
        frame = frame.replace(slot, word, 1).replace(slot, self._random.choice(others or [word]))
        return self._make_example(frame, (_NEGATED_TARGETS if negated else _AFFIRMED_TARGETS)[kind])

    def generate_combinations(self, examples: Sequence[Example], count: int) -> Iterator[Example]:
        """Generate `count` messages that join two parts: facts, opinions, contrasts, emoji, mentions or links."""
        texts = {label: [] for label in LABELS}
        for example in examples:
            texts[LABELS[example.target.index(max(example.target))]].append(example.text)
        choice = self._random.choice
        for _ in range(count):
            label, opposite = self._random.sample(("negative", "positive"), 2)
            mild = MILDLY_POSITIVE if label == "positive" else MILDLY_NEGATIVE
            opinion, fact, emoji = choice(texts[label]), choice(texts["neutral"]), choice(self._signs[label].split())
            concession = choice(texts[opposite]).rstrip(".!。！۔। ") + ","
            filler = " ".join(self._random.choices(self._neutral_words, k=choice(_FILLER_WORD_COUNTS)))
            parts, target = choice(
                [
                    ((fact, opinion), _TARGET_BY_LABEL[label]),
                    ((opinion, fact), _TARGET_BY_LABEL[label]),
                    ((opinion, choice(texts[label])), _TARGET_BY_LABEL[label]),
                    ((opinion, emoji), _TARGET_BY_LABEL[label]),
                    ((concession, self._data["but"], opinion.lower()), mild),
                    ((fact, emoji), mild),
                    ((fact, emoji), mild),
                    ((filler, opinion), _TARGET_BY_LABEL[label]),
                    ((fact, choice(texts["neutral"])), NEUTRAL),
                    ((filler, fact), NEUTRAL),
                    ((filler, fact), NEUTRAL),
                    ((fact, choice(self._signs["neutral"].split())), NEUTRAL),
                ]
            )
            yield Example(self._join_parts(parts), self.lang, target)

    def generate_emoji(self) -> Iterator[Example]:
        """Generate each emoji and emoticon as a message."""
        for label, signs in self._signs.items():
            yield from (Example(sign, self.lang, _TARGET_BY_LABEL[label]) for sign in signs.split())

    def _join_parts(self, parts: Sequence[str]) -> str:
        """Join `parts`. A comma follows a first part that ends in a word, to end its negation scope."""
        first, *rest = parts
        return ("" if self.lang in _UNSPACED_LANGUAGES else " ").join([first + "," * first[-1].isalnum(), *rest])

    def _resolve_choices(self, template: str) -> str:
        return _CHOICE.sub(lambda match: self._random.choice(match[1].split("|")), template)

    def _make_example(self, template: str, target: Target) -> Example:
        subjects = self._neutral_words if self._random.random() < _RANDOM_SUBJECT_PROBABILITY else self._things
        text = self._resolve_choices(template).replace("<thing>", self._random.choice(subjects))
        text = " ".join(text.replace("<very>", self._random.choice(self._intensifiers)).split())
        text = text.lower() if self._random.random() < _LOWERCASE_PROBABILITY else text[0].upper() + text[1:]
        if self._random.random() < _NO_FULL_STOP_PROBABILITY:
            text = text.rstrip(".!?。！？؟۔। ")
        return Example(text, self.lang, target)
