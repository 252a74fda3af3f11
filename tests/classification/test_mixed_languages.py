"""A table with mixed languages and no language column. Its texts are model-written."""

import pandas as pd
import pytest

from clwe_spacy import ClweError, ClweWarning, Record, annotate, evaluate, evaluation_figures, suggest, summarise, train

SUPPORTED_ROWS = [
    ("Die Bremse ist kaputt und die Kette springt ständig ab.", "repair", "brakes,chain"),
    ("Der Mechaniker hat den Reifen wunderbar repariert.", "repair", "tyre"),
    ("Die Rechnung war korrekt und die Erstattung kam sehr schnell.", "billing", "money"),
    ("Le frein avant est cassé depuis hier soir.", "repair", "brakes"),
    ("Le remboursement est arrivé très vite, merci beaucoup.", "billing", "money"),
    ("La facture est fausse et je paie beaucoup trop.", "billing", "money"),
    ("I was charged twice on my credit card this month.", "billing", "money"),
]
UNSUPPORTED_ROWS = [
    ("Minu krediitkaardilt võeti sel kuul kaks korda raha ja ma olen väga vihane.", "billing", "money"),
    ("Faktura ishte e gabuar dhe paratë ende nuk më janë kthyer.", "billing", "money"),
]


def build_frame(rows):
    return pd.DataFrame(rows, columns=["text", "team", "parts"])


@pytest.fixture(scope="module")
def model():
    return train(build_frame(SUPPORTED_ROWS + UNSUPPORTED_ROWS), task="team")


def test_manifest_counts_only_supported_languages(model):
    assert model.info["data"]["records"] == {"de": 3, "en": 1, "fr": 3}


def test_lang_option_filters_by_detected_language(clwe, tmp_path):
    build_frame(SUPPORTED_ROWS[:-1] + UNSUPPORTED_ROWS).to_csv(table := tmp_path / "bikes.csv", index=False)
    result = clwe("train", table, "--task", "team", "--lang", "de,fr", "-o", tmp_path / "model")
    assert "left out 2 records in another language than de or fr: et 1, sq 1" in result.err
    assert "on 6 texts" in result.err
    assert "team: 6 records" in clwe("evaluate", table, "--lang", "de,fr", "--model", tmp_path / "model").out


def test_candidate_languages_do_not_override_an_unsupported_one(model):
    annotated_frame = annotate(build_frame([SUPPORTED_ROWS[2], *UNSUPPORTED_ROWS]), model, lang="de,fr")
    assert list(annotated_frame["lang"]) == ["de", "et", "sq"]
    assert list(annotated_frame["predicted:team"].fillna("")) == ["billing", "", ""]


def test_train_rejects_data_with_no_supported_language():
    emoji_rows = [("5/5 👍", "repair", ""), ("1/5 👎", "billing", "")]
    with pytest.raises(ClweError, match="no record is in pl or pt; detected were et 1, sq 1"):
        train(build_frame(UNSUPPORTED_ROWS + emoji_rows), task="team", lang="pl,pt")
    with pytest.raises(ClweError, match="the space lacks the texts' languages"):
        train(build_frame(UNSUPPORTED_ROWS + emoji_rows), task="team")


def test_unseen_metrics_exclude_unsupported_languages():
    rows = [*SUPPORTED_ROWS, ("My front tyre is flat again.", "repair", "tyre"), *UNSUPPORTED_ROWS]
    model = train(build_frame(rows), task="team")
    with pytest.warns(ClweWarning, match="trained on all these texts"):
        assert "unseen" not in evaluate(build_frame(rows), model)["team"]
    new_row = ("The invoice shows the wrong price.", "billing", "money")
    unseen = evaluate(build_frame([*rows, new_row]), model)["team"]["unseen"]
    assert (unseen["records"], unseen["accuracy"]) == (1, 1)


def test_evaluate_rejects_ambiguous_label_columns(model):
    multi_label_model = train(build_frame(SUPPORTED_ROWS), task="parts", label_separator=",")
    with pytest.raises(ClweError, match="--label-separator ,"):
        evaluate(build_frame(SUPPORTED_ROWS), multi_label_model, label_separator="none")
    with pytest.raises(ClweError, match="'team' is read as labels only for one model"):
        evaluate(build_frame(SUPPORTED_ROWS), [model, "sentiment"])


def test_adapt_warns_once_about_too_few_texts(caplog):
    with pytest.warns(ClweWarning) as warnings, caplog.at_level("INFO", "clwe_spacy"):
        train(build_frame(SUPPORTED_ROWS), task="team", adapt=build_frame(SUPPORTED_ROWS + UNSUPPORTED_ROWS))
    assert [str(warning.message) for warning in warnings] == [
        "the unlabelled text is not used: adapting needs 50 texts, got 7."
    ]
    assert "left out 2 unlabelled texts that the model cannot read: et 1, sq 1" in caplog.text


def test_summarise_counts_abstentions(caplog):
    with caplog.at_level("INFO", "clwe_spacy"):
        summary = summarise(annotate(build_frame(SUPPORTED_ROWS + UNSUPPORTED_ROWS), "sentiment"))
    assert summary.unread == {"et": 1, "sq": 1}
    assert "2 records have no sentiment, and are in no count (1 et, 1 sq)" in caplog.text


def test_suggest_gives_an_unreadable_text_no_scores():
    records = [Record(text, labels={"team": team}) for text, team, _ in SUPPORTED_ROWS] + [
        Record(UNSUPPORTED_ROWS[0][0])
    ]
    with pytest.warns(ClweWarning, match="suggested last"):
        [record] = suggest(records, n=1)
    assert (record.predicted, record.scores) == ({"team": None}, {})


def test_calibration_error_is_none_for_an_unsupported_language(model):
    metrics = evaluate(build_frame(SUPPORTED_ROWS + UNSUPPORTED_ROWS), model)["team"]["languages"]["et"]
    assert (metrics["abstained"], metrics["accuracy"], metrics["calibration_error"]) == (1, 0, None)


@pytest.mark.filterwarnings("ignore:.*trained on all")
def test_language_plot_omits_undefined_correlations():
    frame = build_frame(SUPPORTED_ROWS + UNSUPPORTED_ROWS[:1]).assign(stars=[1, 5, 5, 2, 5, 1, 2, 1])
    figure = evaluation_figures(frame, train(frame, task="stars", numeric=True))["stars: By language"]
    assert [text.get_text() for text in figure.axes[0].texts][-2:] == ["undefined on 1", "no answer on 1"]


def test_summarise_logs_languages_without_aspect_matches(caplog):
    lexicon = {"en": {"twice": -1}, "de": {"korrekt": 1}}
    rows = build_frame(
        [SUPPORTED_ROWS[2], SUPPORTED_ROWS[-1], SUPPORTED_ROWS[3], *UNSUPPORTED_ROWS, UNSUPPORTED_ROWS[0]]
    )
    with caplog.at_level("INFO", "clwe_spacy"), pytest.warns(ClweWarning, match="2 et, 1 fr.* --to fr "):
        summarise(rows, lexicon, aspects=["card"])
    assert "no aspect term was found in the texts in de" in caplog.text


@pytest.mark.slow
def test_adan_excludes_unsupported_unlabelled_texts():
    options = {"architecture": "adan", "settings": {"epochs": 1, "fewest_steps": 1}}
    model = train(
        build_frame(SUPPORTED_ROWS), task="team", adapt=build_frame([SUPPORTED_ROWS[0], *UNSUPPORTED_ROWS]), **options
    )
    assert model.info["data"]["adapted"] == {"de": 1}
