"""The default model against plain logistic regression, from 2 to 150 labels and from 1 to 50 texts per label."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from toys import spell

import clwe_spacy
from clwe_spacy import Record, TextVectorizer
from clwe_spacy.classification.tasks import SingleLabelTask

pytestmark = pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")

VOCABULARY = np.arange(60, 1200)
KEYWORDS_PER_LABEL = 4
TEST_TEXT_COUNT = 600
TOLERANCE = 0.05  # of accuracy: about 2.5 standard errors on the test texts


def generate_records(label_indices, names, keywords, lang, rng):
    """Each text has three keywords of its label, and two random words."""
    records = []
    for index, label in enumerate(label_indices):
        meanings = rng.permutation([*rng.choice(keywords[label], 3), *rng.choice(VOCABULARY, 2)])
        text = " ".join(spell(lang, meaning) for meaning in meanings)
        records.append(Record(text, str(index), lang, {"label": names[label]}))
    return records


def measure_accuracies(space, text_counts, seed, name_kind="code", **options):
    """Return the accuracy in French of our model and of the reference, both trained on German."""
    rng, label_count = np.random.default_rng(seed), len(text_counts)
    keywords = rng.choice(VOCABULARY, (label_count, KEYWORDS_PER_LABEL), replace=False)
    names = {
        "code": [str(index) for index in range(label_count)],
        "keyword": [spell("de", row[0]) for row in keywords],
        "misleading": [spell("de", row[0]) for row in np.roll(keywords, 1, axis=0)],
    }[name_kind]
    train = generate_records(np.arange(label_count).repeat(text_counts), names, keywords, "de", rng)
    test = generate_records(rng.integers(label_count, size=TEST_TEXT_COUNT), names, keywords, "fr", rng)
    train_labels, test_labels = (np.array([record.labels["label"] for record in part]) for part in (train, test))
    predictions = clwe_spacy.train(train, task="label", space=space, **options).predict(test)
    vectorizer = TextVectorizer(space=space)
    reference = LogisticRegression(alpha=0.1, max_iter=500).fit(vectorizer.transform(train), train_labels)
    accuracy = np.mean([prediction.label for prediction in predictions] == test_labels)
    return accuracy, reference.score(vectorizer.transform(test), test_labels)


def draw_text_counts(label_count, max_texts, seed):
    """A long tail: the counts are log-uniform between 1 and `max_texts`."""
    return np.exp(np.random.default_rng(seed).uniform(0, np.log(max_texts + 1), label_count)).astype(int)


@pytest.mark.parametrize(
    ("label_count", "texts_per_label"),
    [
        *[(2, 1), (2, 4), (2, 50), (8, 1), (30, 1), (30, 2), (150, 1)],
        *[pytest.param(*case, marks=pytest.mark.slow) for case in [(20, 50), (150, 2), (150, 50)]],
    ],
)
def test_default_model_matches_logistic_regression_on_balanced_labels(toy_space, label_count, texts_per_label):
    accuracy, reference = measure_accuracies(toy_space, [texts_per_label] * label_count, seed=label_count)
    assert accuracy >= reference - TOLERANCE


@pytest.mark.parametrize(
    ("label_count", "max_texts"), [(3, 10), (30, 3), (60, 2), pytest.param(100, 20, marks=pytest.mark.slow)]
)
def test_default_model_matches_logistic_regression_on_skewed_labels(toy_space, label_count, max_texts):
    accuracy, reference = measure_accuracies(toy_space, draw_text_counts(label_count, max_texts, 0), seed=label_count)
    assert accuracy >= reference - TOLERANCE


def test_uncalibrated_model_matches_logistic_regression(toy_space):
    accuracy, reference = measure_accuracies(toy_space, draw_text_counts(60, 4, 0), seed=0, settings={"held_out": 0})
    assert accuracy >= reference - TOLERANCE


def test_descriptive_label_names_raise_accuracy(toy_space):
    accuracy, reference = measure_accuracies(toy_space, [1] * 30, seed=0, name_kind="keyword")
    assert accuracy > reference


def test_misleading_label_names_do_not_lower_accuracy(toy_space):
    accuracy, reference = measure_accuracies(toy_space, [1] * 30, seed=0, name_kind="misleading")
    assert accuracy >= reference - TOLERANCE


def test_priors_are_uniform_when_counts_differ_by_chance():
    assert SingleLabelTask.from_labels("task", list("aabcccdeef")).priors == pytest.approx([1 / 6] * 6)


def test_priors_follow_counts_that_differ_clearly():
    assert SingleLabelTask.from_labels("task", ["a"] * 900 + ["b"] * 100).priors == pytest.approx([0.9, 0.1], abs=0.002)
