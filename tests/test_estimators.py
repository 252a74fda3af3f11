from copy import copy

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import clwe_spacy
from clwe_spacy import ClweError, ClweWarning, TextClassifier, TextRegressor, TextVectorizer

SPORT = [
    f"The {subject} {phrase}."
    for subject in ("team", "player", "coach")
    for phrase in ("won the match", "scored a goal")
]
FOOD = [
    f"{verb} the {phrase}." for verb in ("Bake", "Fry", "Cook") for phrase in ("potatoes with butter", "fish with salt")
]
TEXTS, LABELS = SPORT + FOOD, ["sport"] * 6 + ["food"] * 6
FOREIGN = ["Die Mannschaft hat das Spiel gewonnen.", "Faites cuire les légumes avec du beurre."]
ESTONIAN = "See film oli väga hea ja ma soovitan seda kõigile."


@pytest.fixture(scope="module")
def default_classifier():
    return TextClassifier().fit(TEXTS, LABELS)


@pytest.mark.parametrize(
    "convert",
    [
        list,
        np.array,
        lambda texts: pd.Series(texts, index=[7, 3]),
        pl.Series,
        lambda texts: pd.DataFrame({"Text": texts, "lang": ["de", None], "other": 1}),
        lambda texts: pl.DataFrame({"review": texts}),
        lambda texts: [{"text": text} for text in texts],
    ],
)
def test_predict_accepts_common_containers(default_classifier, convert):
    assert default_classifier.predict(convert(FOREIGN)).tolist() == ["sport", "food"]
    assert default_classifier.predict_proba(convert(FOREIGN)).sum(axis=1) == pytest.approx(1)


def test_abstain_marks_unreadable_texts(default_classifier):
    default_classifier = copy(default_classifier).set_params(abstain=True)
    assert default_classifier.predict([ESTONIAN, None, FOREIGN[0]]).tolist() == ["", "", "sport"]
    assert default_classifier.predict(["Tennis", FOREIGN[1]], lang=["et", "fr"]).tolist() == ["", "food"]
    assert default_classifier.score([ESTONIAN, FOREIGN[0]], ["food", "sport"]) == 0.5


@pytest.mark.parametrize("labels", [[3] * 6 + [10] * 6, [True] * 6 + [False] * 6, pd.Series(LABELS, dtype="category")])
def test_predict_preserves_the_label_type(labels):
    y_pred = TextClassifier().fit(TEXTS, labels).predict(FOREIGN).tolist()
    assert y_pred == [labels[0], labels[6]] and type(y_pred[0]) is type(labels[0])


@pytest.mark.parametrize(("common", "rare"), [(False, True), (np.uint8(7), np.uint8(0)), (2.0, 1.0), ("yes", "no")])
def test_predict_gives_an_unreadable_text_the_most_frequent_class(common, rare):
    labels = np.array([common] * 6 + [rare] * 2)
    classifier = TextClassifier().fit(TEXTS[:8], labels)
    with pytest.warns(ClweWarning, match="2 of 3 texts cannot be read"):
        predicted = classifier.predict([ESTONIAN, None, FOREIGN[0]])
    assert predicted.tolist() == [common] * 3 and predicted.dtype == labels.dtype


@pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")
def test_f1_scorer_accepts_boolean_labels_with_unreadable_texts():
    texts, labels = [*TEXTS, "", ""], [True] * 6 + [False] * 8
    assert cross_val_score(TextClassifier(), texts, labels, cv=2, scoring="f1", error_score="raise").min() > 0.8


def test_regressor_gives_an_unreadable_text_the_weighted_mean():
    regressor = TextRegressor().fit(TEXTS, [10] * 6 + [20] * 6, sample_weight=[3] * 6 + [1] * 6)
    with pytest.warns(ClweWarning, match="1 of 1 text cannot be read"):
        assert regressor.predict([ESTONIAN]).tolist() == [12.5]


def test_classifier_refuses_continuous_labels():
    with pytest.raises(ClweError, match="continuous.*TextRegressor"):
        TextClassifier().fit(TEXTS, np.linspace(0, 1, len(TEXTS)))


@pytest.mark.parametrize("architecture", ["auto", "logistic"])
@pytest.mark.parametrize(("weights", "expected"), [((9, 1), ["sport", "food"]), ((1, 9), ["food", "sport"])])
def test_sample_weight_decides_between_contradictory_labels(architecture, weights, expected):
    classifier = TextClassifier(architecture=architecture)
    classifier.fit(TEXTS * 2, LABELS + LABELS[::-1], sample_weight=np.repeat(weights, len(TEXTS)))
    assert classifier.predict(FOREIGN).tolist() == expected


def test_zero_sample_weight_equals_omitting_the_text(default_classifier):
    classifier = TextClassifier().fit(TEXTS + SPORT, LABELS + ["food"] * 6, sample_weight=[2] * 12 + [0] * 6)
    assert classifier.predict_proba(FOREIGN) == pytest.approx(default_classifier.predict_proba(FOREIGN))


@pytest.mark.parametrize("weights", [[1] * 11, [-1] + [1] * 11, [np.nan] * 12, [0] * 12])
def test_invalid_sample_weight_is_refused(weights):
    with pytest.raises(ClweError, match="sample_weight"):
        TextClassifier().fit(TEXTS, LABELS, sample_weight=weights)


def test_fit_accepts_label_lists():
    label_lists = [["sport"]] * 6 + [["food"]] * 5 + [["food", "hot"]]
    assert TextClassifier().fit(TEXTS, label_lists).predict(FOREIGN[:1]).tolist() == [["sport"]]


def test_fit_accepts_an_indicator_matrix():
    assert TextClassifier().fit(TEXTS, np.eye(2, dtype=int).repeat(6, axis=0)).predict(FOREIGN).tolist() == [
        [1, 0],
        [0, 1],
    ]


def test_fit_takes_label_names_from_frame_columns():
    indicators = pd.get_dummies(pd.Series(LABELS))[["sport", "food"]]
    classifier = TextClassifier().fit(TEXTS, indicators)
    assert classifier.model_.labels == ["food", "sport"]
    assert classifier.predict(FOREIGN).tolist() == [[1, 0], [0, 1]]
    assert classifier.predict_proba(FOREIGN).argmax(axis=1).tolist() == [0, 1]


def test_fit_rejects_a_non_binary_matrix():
    with pytest.raises(ClweError, match="only 0 and 1"):
        TextClassifier().fit(TEXTS, pd.DataFrame({"kind": LABELS, "other": LABELS}))


def test_vectorizer_fit_transform_accepts_lang():
    assert TextVectorizer().fit_transform(["Tennis"] * 2, lang=["de", "et"]).any(axis=1).tolist() == [True, False]


def test_clone_is_unfitted(default_classifier):
    with pytest.raises(NotFittedError):
        clone(default_classifier).predict(FOREIGN)


def test_classifier_supports_model_selection():
    assert cross_val_score(TextClassifier(), TEXTS, LABELS, cv=2, scoring="f1_macro").min() == 1
    search = GridSearchCV(TextClassifier(), {"architecture": ["auto", "logistic"]}, cv=2, error_score="raise")
    assert search.fit(pd.DataFrame({"text": TEXTS}), LABELS).predict(FOREIGN).tolist() == ["sport", "food"]


def test_estimators_round_trip_through_joblib(default_classifier, tmp_path):
    columns = ColumnTransformer([("words", TextVectorizer(), "text")]).set_output(transform="pandas")
    pipeline = make_pipeline(columns, LogisticRegression()).fit(pd.DataFrame({"text": TEXTS}), LABELS)
    joblib.dump([pipeline, default_classifier], tmp_path / "both.joblib")
    for estimator in joblib.load(tmp_path / "both.joblib"):
        assert estimator.predict(pd.DataFrame({"text": FOREIGN})).tolist() == ["sport", "food"]
    assert (tmp_path / "both.joblib").stat().st_size < 3e6


def test_vectorizer_returns_unit_or_zero_rows():
    assert np.linalg.norm(TextVectorizer().transform([FOREIGN[0], ESTONIAN]), axis=1) == pytest.approx([1, 0])


def test_regressor_predicts_within_the_training_range():
    regressor = TextRegressor(abstain=True).fit(TEXTS, [10] * 6 + [20] * 6)
    sport, food, unsupported = regressor.predict([*FOREIGN, ESTONIAN])
    assert 10 <= sport < 15 < food <= 20 and np.isnan(unsupported)


def test_regressor_supports_cross_validation():
    assert cross_val_score(TextRegressor(), TEXTS * 2, ([10] * 6 + [20] * 6) * 2, cv=2).min() > 0.8


@pytest.mark.parametrize(
    ("first_label", "message"), [(None, "missing labels"), ("", "missing labels"), (1, "strings and numbers")]
)
def test_fit_rejects_invalid_labels(first_label, message):
    with pytest.raises(ClweError, match=message):
        TextClassifier().fit(TEXTS, pd.Series([first_label, *LABELS[1:]]))


def test_fit_rejects_empty_input():
    with pytest.raises(ClweError, match="no texts"):
        TextRegressor().fit([], [])


def test_fit_accepts_a_sparse_indicator_matrix():
    matrix = csr_array(np.eye(2, dtype=int).repeat(6, axis=0))
    assert TextClassifier().fit(TEXTS, matrix).predict(FOREIGN).tolist() == [[1, 0], [0, 1]]


def test_fit_ignores_texts_in_unsupported_languages(default_classifier):
    classifier = TextClassifier().fit([*TEXTS, *[ESTONIAN] * 30], [*LABELS, *["sport", "film"] * 15])
    assert classifier.model_.predict(FOREIGN) == default_classifier.model_.predict(FOREIGN)


@pytest.mark.parametrize("library", [pd, pl])
def test_train_annotate_and_evaluate_accept_a_frame(library):
    model = clwe_spacy.train(library.DataFrame({"text": TEXTS, "kind": LABELS}), task="kind")
    frame = library.DataFrame({"text": FOREIGN, "kind": ["sport", "food"], "count": [1, 2]})
    annotated = clwe_spacy.annotate(frame, model)
    assert type(annotated) is type(frame) and annotated["count"].dtype == frame["count"].dtype
    assert (list(annotated["predicted:kind"]), list(annotated["lang"])) == (["sport", "food"], ["de", "fr"])
    assert clwe_spacy.evaluate(frame, model)["kind"]["languages"]["fr"]["accuracy"] == 1


def test_frame_index_named_id_supplies_record_ids():
    frame = pd.DataFrame({"text": FOREIGN}, index=pd.Index([7, 9], name="ID"))
    assert [record.id for record in clwe_spacy.read(frame)] == ["7", "9"]
    annotated = clwe_spacy.annotate(frame, "sentiment")
    assert annotated.index.equals(frame.index) and "id" not in annotated.columns.str.lower()
