"""Train the bundled sentiment model.

python pipelines/scripts/sentiment/build.py DATA BUNDLED WORK [--continue-from MODEL]

DATA holds cls-acl10-unprocessed.tar.gz, BUNDLED holds the space and gets the model, and WORK keeps the teacher's
vectors. With --continue-from, the network starts from MODEL's weights, and MODEL replaces the teacher. Languages that
the space lacks are skipped.
"""

import argparse
import csv
import logging
import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
from messages import LABELS, NEUTRAL, Example, MessageGenerator, list_languages
from teacher import ReplayTeacher, Teacher

import clwe_spacy
from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES, Calibration
from clwe_spacy.classification.models.manifest import TrainingData
from clwe_spacy.classification.tasks import SingleLabelTask
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.lexical import fit_lexical, to_lexical_files
from clwe_spacy.classification.training.optimisation import limit_blas_threads
from clwe_spacy.classification.training.recipe import Recipe, Texts
from clwe_spacy.classification.training.trainer import Trainer
from clwe_spacy.storage.training_sets import add_training_set, hash_texts
from clwe_spacy.text.negation import FORWARD, get_role

ENGLISH_HOLDOUT_STEP = 5  # every fifth English review; the corpus copy has no English test files
SETTINGS = {
    "epochs": 6,
    "batch": 256,
    "learning_rate": 4e-3,
    "weight_decay": 0.1,
    "crop": 200,
    "projection": 48,
    "switch": 0.0,  # every language has texts of its own
    "held_out": 0.0,  # held-out templates share their words with the rest, so their score would be optimistic
}
CONTINUED_SETTINGS = SETTINGS | {"epochs": 2, "learning_rate": 2e-3}
INITIAL_WEIGHT_SHARE = 0.15  # of the initial network in the result, which limits forgetting
MIN_LEXICAL_TEXTS = 2  # an idiom has few distinct variants, and these texts are public
TEST_MESSAGES = Path(__file__).parents[3] / "tests" / "data" / "sentiment_patterns.csv"
# By source of texts, their weight for the network and for the lexical models.
WEIGHTS = {
    "reviews": (12.0, 1.0),  # they must outweigh the short messages of all languages together
    "parts of reviews": (1.5, 0.25),
    "messages": (2.0, 0.5),
    "listed words": (2.0, 0.25),
    "cues": (0.0, 3.0),  # the network learns them from the reviews; they outweigh a word's chance uses in templates
    "misspellings": (0.3, 0.25),
    "combined messages": (1.0, 0.1),
    "labelled words": (0.5, 0.0),
    "random sentences": (0.5, 0.0),
    "homographs": (1.0, 0.5),
    "requests": (1.0, 0.5),
    "non-answers": (2.0, 1.0),
    "answered questions": (1.5, 0.05),  # a linear model cannot combine question and answer
}
NETWORK_SCALE = 1.0  # with the next, chosen on development data
LEXICAL_SCALE = 0.6

_LEXICAL_ROUNDING_STEP = 1 / 8  # a third less compressed size, with the same accuracy on development sentences
_MIN_NEUTRAL_WORD_PROBABILITY = (
    0.88  # the teacher's probability of neutral, above which a word is taken to have no opinion
)
_MAX_OPINION_WORD_NEUTRALITY = 0.35  # the teacher's probability of neutral, below which a word has an opinion
_MAX_OPPOSITE_PROBABILITY = 0.1  # an opinion word with more probability for the opposite label is ambiguous
_NEUTRAL_WORD_COUNT = 300  # of each language are learnt alone, as many denied, and half as many affirmed
_NEGATED_NEUTRAL_TARGET = (0.65, 0.3, 0.05)  # a customer who says what a thing is not, or does not, mostly complains
_MESSAGE_ROUNDS = 3  # the templates are drawn this often, so that the reviews do not outweigh their idioms
_FUNCTION_WORD_COUNT = 150  # a language's very commonest words mean nothing alone
_MIN_FILLER_NEUTRALITY = 0.6  # the teacher's probability of neutral, above which a word may stand in a random sentence
_ZIPF_OFFSET = 3  # a word's frequency is inverse to its rank plus this (Mandelbrot's form of Zipf's law)
_RANDOM_SENTENCE_COUNT = 900  # of each language
_SENTENCE_WORD_COUNTS = range(4, 30)
_SENTENCE_ENDS = "...?"
_APPENDED_MESSAGE_PROBABILITY = 0.3
_NEUTRAL = LABELS.index("neutral")
_STEM_FRAME_LANGUAGES = ("ja", "ko")  # their frames take stems, and the teacher's words are whole


def generate_teacher_words(
    message_generator: MessageGenerator, words: Sequence[Example], neutral_words: Sequence[str]
) -> Iterator[Example]:
    """Generate the unambiguous teacher-labelled `words`, alone and in frames. Listed words take precedence."""
    rng = random.Random(message_generator.lang)
    listed = {example.text.lower() for example in message_generator.generate_words()}
    ambiguous = set(
        message_generator.get_intensifiers()
    )  # "pretty", "awfully": their polarity depends on their position
    for word in words:
        negative, neutral, positive = word.target
        if (
            word.text in listed
            or neutral > _MAX_OPINION_WORD_NEUTRALITY
            or min(negative, positive) > _MAX_OPPOSITE_PROBABILITY
        ):
            continue
        if get_role(word.text, message_generator.lang) >= FORWARD or word.text in ambiguous:
            continue
        yield word
        if message_generator.lang not in _STEM_FRAME_LANGUAGES:
            kind = "good" if positive > negative else "bad"
            yield message_generator.frame_word(word.text, kind, negated=False)
            yield message_generator.frame_word(
                word.text, kind, negated=True, slot=rng.choice(["<adjective>", "<noun>"])
            )
    for text in rng.sample(neutral_words, _NEUTRAL_WORD_COUNT):
        yield Example(text, message_generator.lang, NEUTRAL)
    for text in rng.sample(neutral_words, _NEUTRAL_WORD_COUNT // 2):
        yield message_generator.frame_word(text, "plain", negated=False)
    for text in rng.sample(neutral_words, _NEUTRAL_WORD_COUNT):
        yield replace(message_generator.frame_word(text, "plain", negated=True), target=_NEGATED_NEUTRAL_TARGET)


def generate_random_sentences(words: Sequence[Example], messages: Sequence[Example]) -> Iterator[Example]:
    """Generate Zipf-distributed sequences of neutral `words`. Some end with one of `messages`, and take its label.

    All other long texts are reviews, from which the model would learn that every long text has an opinion.
    """
    lang = words[0].lang
    rng = random.Random(lang)
    usable = [
        word.text
        for word in words
        if word.target[_NEUTRAL] > _MIN_FILLER_NEUTRALITY and get_role(word.text, lang) < FORWARD
    ]
    zipf = list(accumulate(1 / (rank + _ZIPF_OFFSET) for rank in range(len(usable))))
    for _ in range(_RANDOM_SENTENCE_COUNT):
        text = " ".join(rng.choices(usable, cum_weights=zipf, k=rng.choice(_SENTENCE_WORD_COUNTS)))
        text = text.capitalize() + rng.choice(_SENTENCE_ENDS)
        if rng.random() < _APPENDED_MESSAGE_PROBABILITY:
            message = rng.choice(messages)
            yield replace(message, text=f"{text} {message.text}")
        else:
            yield Example(text, lang, NEUTRAL)


def normalize_message(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def generate_pattern_sources(message_generator: MessageGenerator) -> dict[str, list[Example]]:
    """Generate the sources that TEST_MESSAGES measures, without any text that occurs in that file."""
    with TEST_MESSAGES.open(encoding="utf-8", newline="") as table:
        excluded = {
            normalize_message(row["text"]) for row in csv.DictReader(table) if row["lang"] == message_generator.lang
        }
    sources = {
        "homographs": message_generator.generate_homographs(),
        "requests": message_generator.generate_requests(),
        "non-answers": message_generator.generate_non_answers(),
        "answered questions": message_generator.generate_answered_questions(),
    }
    return {
        name: [example for example in examples if normalize_message(example.text) not in excluded]
        for name, examples in sources.items()
    }


def generate_training_examples(
    reviews: Sequence[clwe_spacy.Record], teacher: Teacher | ReplayTeacher, languages: Collection[str]
) -> dict[str, list[Example]]:
    """Generate the examples by source, as in WEIGHTS, in each of `languages` that has training material."""
    codes = [lang for lang in list_languages() if lang in languages]
    listed = [word for lang in codes for word in MessageGenerator(lang).generate_words()]
    messages = [message for lang in codes for message in MessageGenerator(lang).generate_messages()]
    sources: dict[str, list[Example]] = {source: [] for source in WEIGHTS}
    if reviews:
        sources["parts of reviews"] = teacher.label_parts(reviews, list(dict.fromkeys(listed + messages)))
    for review in reviews:
        target = tuple(float(label == review.labels["sentiment"]) for label in LABELS)
        sources["reviews"].append(Example(review.text, review.lang, target))
    for lang, words in teacher.label_words(listed).items():
        neutral_words = [
            word.text for word in words[_FUNCTION_WORD_COUNT:] if word.target[_NEUTRAL] > _MIN_NEUTRAL_WORD_PROBABILITY
        ]
        message_generator = MessageGenerator(lang, neutral_words)
        messages = [message for _ in range(_MESSAGE_ROUNDS) for message in message_generator.generate_messages()]
        framed = list(message_generator.generate_framed_words())
        sources["messages"] += messages
        sources["listed words"] += [
            *message_generator.generate_words(),
            *message_generator.generate_words(),
            *framed,
            *message_generator.generate_emoji(),
        ]
        sources["cues"] += message_generator.generate_cues()
        sources["misspellings"] += message_generator.generate_misspellings()
        sources["combined messages"] += message_generator.generate_combinations(messages + framed, len(messages) // 2)
        sources["labelled words"] += generate_teacher_words(
            message_generator, words[_FUNCTION_WORD_COUNT:], neutral_words
        )
        sources["random sentences"] += generate_random_sentences(words, messages)
        for name, examples in generate_pattern_sources(message_generator).items():
            sources[name] += examples
    return sources


def collect_texts(sources: dict[str, list[Example]]) -> Texts:
    examples = list(chain(*sources.values()))
    return Texts([example.text for example in examples], [example.lang for example in examples])


def build_datasets(model: clwe_spacy.Model, sources: dict[str, list[Example]]) -> tuple[Dataset, Dataset]:
    """Return `sources`, encoded by `model`, with the weights for the network and with those for the lexical models."""
    targets = np.array([example.target for example in chain(*sources.values())])
    weights = np.array([np.multiply(WEIGHTS[name], item.weight) for name, group in sources.items() for item in group])
    data = Dataset.from_batch(collect_texts(sources).encode_with(model), targets, None, weights[:, 0])
    return data, replace(data, weights=weights[:, 1]).take(weights[:, 1] > 0)


def train(
    sources: dict[str, list[Example]], space: clwe_spacy.Space, initial_model: clwe_spacy.Model | None = None
) -> clwe_spacy.Model:
    """Train on `sources`. The network starts from the weights of `initial_model`, if that is given."""
    texts = collect_texts(sources)
    task = SingleLabelTask.from_labels("sentiment", LABELS)
    settings = SETTINGS if initial_model is None else CONTINUED_SETTINGS
    model = Recipe(architecture="opinion", space=space, settings=settings).create_model(task, texts)
    if initial_model is not None:
        model.update_files({name: initial_model.files[name] for name in initial_model.files if "network/" in name})
    data, lexical_data = build_datasets(model, sources)
    Trainer(model, data, seed=0).fit_members(model, data)
    if initial_model is not None:
        blend_network_weights(model, initial_model)
    # The bundled features hold a float16 copy, and models share the work on a network only if its weights are equal.
    model.update_files({name: model.files[name].astype(np.float16) for name in model.files if "network/" in name})
    model.manifest.reads_emoji_alone = True
    # The network learns logits relative to the label frequencies of `data`, so the calibration adds those back.
    bias = task.compute_sample_logits(data.targets, data.weights).round(3).tolist()
    add_lexical_models(model, lexical_data, bias)

    # Replace the fingerprint of all training texts by that of the reviews, the only ones that a user could test on.
    model.update_files(add_training_set({}, hash_texts([review.text for review in sources["reviews"]])))
    model.manifest.data = TrainingData(list(sources), dict(sorted(Counter(texts.languages).items())))
    return model


def blend_network_weights(model: clwe_spacy.Model, initial_model: clwe_spacy.Model) -> None:
    """Move each network weight of `model` toward that of `initial_model` by INITIAL_WEIGHT_SHARE."""
    names = [name for name in model.files if name.startswith("network/")]
    share = INITIAL_WEIGHT_SHARE
    model.update_files({name: (1 - share) * model.files[name] + share * initial_model.files[name] for name in names})


def add_lexical_models(model: clwe_spacy.Model, data: Dataset, bias: list[float]) -> None:
    calibrations = model.manifest.calibrations
    calibrations[OTHER_LANGUAGES] = Calibration([NETWORK_SCALE], bias)
    for lang, rows in data.encoded.by_language.items():
        lexical_model = fit_lexical(data.take(rows), model.manifest, min_distinct_texts=MIN_LEXICAL_TEXTS)
        for values in (lexical_model.scales, lexical_model.weights):
            values[:] = np.round(values / _LEXICAL_ROUNDING_STEP) * _LEXICAL_ROUNDING_STEP
        model.update_files(to_lexical_files(lang, lexical_model))
        calibrations[lang] = Calibration([NETWORK_SCALE, LEXICAL_SCALE], bias)


def read_training_reviews(archive: Path) -> list[clwe_spacy.Record]:
    english = clwe_spacy.read(archive, lang="en", split="train")
    reviews = [review for lang in ("fr", "de") for review in clwe_spacy.read(archive, lang=lang, split="train")]
    return reviews + [review for index, review in enumerate(english) if index % ENGLISH_HOLDOUT_STEP]


def main(data: Path, bundled: Path, work: Path, continue_from: Path | None) -> None:
    space = clwe_spacy.Space(bundled / "space")
    initial_model = None if continue_from is None else clwe_spacy.Model.load(continue_from, space=space)
    teacher = Teacher(work / "sentiment-teacher.npz") if initial_model is None else ReplayTeacher(initial_model)
    with limit_blas_threads():
        sources = generate_training_examples(
            read_training_reviews(data / "cls-acl10-unprocessed.tar.gz"), teacher, space.languages
        )
        if isinstance(teacher, Teacher):
            teacher.save()
        logging.info("texts: %s", {name: len(group) for name, group in sources.items()})
        train(sources, space, initial_model).save(bundled / "sentiment", with_space=False)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("data", "bundled", "work"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--continue-from", type=Path, metavar="MODEL")
    main(**vars(parser.parse_args()))
