"""Train the bundled humour model, or print its scores on held-out text.

python humour.py DATA MODEL_DIRECTORY train|test|transfer

`transfer` refits the weights for written text without English and without Spanish, and scores each on that language.
"""

import sys
from collections import Counter
from pathlib import Path

import humour_dialogue
import humour_written
import numpy as np
from sklearn.metrics import roc_auc_score

import clwe_spacy
from clwe_spacy import Model, Record
from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES, Calibration
from clwe_spacy.classification.models.dual import LANGUAGE_WEIGHTS_DIRECTORY
from clwe_spacy.classification.tasks import SingleLabelTask
from clwe_spacy.classification.training.recipe import Recipe
from clwe_spacy.records.dialogue_context import iter_with_context
from labelling_rules.dialogue.humour import HUMOROUS

SERIOUS_TEST_SETS = ("restaurants", "intent", "assistant", "banking", "topic", "emotion", "tweets")


def train_model(data: Path) -> Model:
    utterances, _ = humour_dialogue.split_duel(data)
    texts = humour_dialogue.build_texts(utterances)
    labels = [record.labels["humour"] for record in utterances]
    task = SingleLabelTask.from_labels("humour", labels, np.ones(len(labels)))
    model = Recipe(architecture="dual", context="laughter", settings={"lexical": False}).create_model(task, texts)
    dialogue_data = humour_dialogue.build_data(model, utterances, texts)
    dialogue_head = humour_dialogue.fit_head(model, dialogue_data)
    rate_exponent = humour_dialogue.compute_rate_exponent(model, dialogue_head)
    task.thresholds = {HUMOROUS: humour_dialogue.choose_threshold(model, dialogue_data, rate_exponent)}

    records, sample_weights = humour_written.read_training_records(data, model.space.languages)
    written_data = humour_written.build_data(model, records, sample_weights)
    shared_weights = humour_written.fit_shared_weights(model, written_data)
    files = {
        f"{LANGUAGE_WEIGHTS_DIRECTORY}/{lang}.npy": humour_written.fit_language_weights(
            model, written_data.select_rows(written_data.languages == lang), shared_weights
        )
        for lang in humour_written.CORPUS_BY_LANGUAGE
    }
    signs = [0.5 if label == HUMOROUS else -0.5 for label in task.labels]
    written_weights = np.outer(signs, [*shared_weights, 1.0])
    written_weights[:, -2] -= dialogue_head.bias  # this feature is constant
    files["network/output.weight.npy"] = np.hstack([written_weights, dialogue_head.weights])
    files["network/output.bias.npy"] = dialogue_head.bias

    manifest = model.manifest
    manifest.threshold_rate_exponent = round(rate_exponent, 3)
    manifest.calibrations = {OTHER_LANGUAGES: Calibration([1.0], [0.0, 0.0])}  # the weights give log odds already
    manifest.data.records = dict(Counter(record.lang for record in utterances + records))
    manifest.data.labels = dict(Counter(record.labels["humour"] for record in utterances + records))
    model.update_files({name: array.astype(np.float32) for name, array in files.items()})
    return model


def report_scores(name: str, records: list[Record], model: Model) -> None:
    examples = [(record, context) for record, context in iter_with_context(records) if "humour" in record.labels]
    predictions = model.predict([record for record, _ in examples], [context for _, context in examples])
    is_humorous = np.array([record.labels["humour"] == HUMOROUS for record, _ in examples])
    is_flagged = np.array([prediction.label == HUMOROUS for prediction in predictions])
    roc_auc = roc_auc_score(is_humorous, [prediction.scores[HUMOROUS] for prediction in predictions])
    print(
        f"{name}: {len(examples)} texts, base rate {is_humorous.mean():.3f}, ROC AUC {roc_auc:.3f}, "
        f"recall {is_flagged[is_humorous].mean():.3f}, precision {is_humorous[is_flagged].mean():.3f}",
        flush=True,
    )


def report_test_scores(data: Path, model: Model) -> None:
    for name in humour_written.CORPUS_WEIGHTS:
        report_scores(name, humour_written.read_written_corpus(data, name, "test"), model)
    for name in SERIOUS_TEST_SETS:
        predictions = model.predict(clwe_spacy.read(data / "own-labels" / name / "test.csv"))
        flagged_fraction = np.mean([prediction.label == HUMOROUS for prediction in predictions])
        print(f"{name}: {flagged_fraction:.1%} of {len(predictions)} texts are called humorous", flush=True)
    for name, options in (
        ("switchboard", {"lang": "en", "columns": {"speaker": "caller"}}),
        ("kipasti", {"lang": "it"}),
    ):
        report_scores(name, list(clwe_spacy.label(clwe_spacy.read(data / "conversation" / name, **options))), model)
    report_scores("French DUEL", humour_dialogue.split_duel(data)[1], model)


def report_transfer_scores(data: Path, model: Model) -> None:
    training_records = humour_written.read_training_records(data, model.space.languages)
    written_data = humour_written.build_data(model, *training_records)
    for lang, name in humour_written.CORPUS_BY_LANGUAGE.items():
        weights = humour_written.fit_shared_weights(model, written_data.select_rows(written_data.languages != lang))
        records = humour_written.read_written_corpus(data, name, "test")
        log_odds = humour_written.extract_features(model, humour_written.encode_records(model, records)) @ weights
        roc_auc = roc_auc_score([record.labels["humour"] == HUMOROUS for record in records], log_odds)
        print(f"{name}, with no {lang} text in training: ROC AUC {roc_auc:.3f}", flush=True)


def main(data: str, model_directory: str, action: str) -> None:
    if action == "train":
        train_model(Path(data)).save(model_directory)
    else:
        report = {"test": report_test_scores, "transfer": report_transfer_scores}[action]
        report(Path(data), Model.load(model_directory))


if __name__ == "__main__":
    main(*sys.argv[1:])
