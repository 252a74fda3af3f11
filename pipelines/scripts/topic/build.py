"""Train the bundled topic model, in about five minutes on one core.

python build.py DATA WORDNET CORPUS BUNDLED

WORDNET is the data directory of WordNet 3.0, and CORPUS the work directory of `distillation/corpus.py`.
The settings were chosen on development data; see `results.py`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sources import LABELS, REVIEW_LABELS, collect_sources, read_reviews
from torch.nn.functional import cross_entropy
from wordnet_glosses import WordNet

from clwe_spacy import Model
from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES, Calibration
from clwe_spacy.classification.tasks import SingleLabelTask
from clwe_spacy.classification.training.augmentation import CodeSwitching, augment
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.lexical import fit_lexical, to_lexical_files
from clwe_spacy.classification.training.recipe import Recipe, Texts
from clwe_spacy.classification.training.tensor_batch import TensorBatch
from clwe_spacy.classification.training.torch_predictor import build_network
from clwe_spacy.core.progress import track_progress
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.word_ids import UNKNOWN_WORD_ID
from clwe_spacy.storage.training_sets import add_training_set, hash_texts

SETTINGS = {"crop": 96, "word_dropout": 0.2, "switch": 0.4, "learning_rate": 5e-3}
STEP_COUNT = 3000
SWITCHED_WORD_COUNT = 12_000  # the most frequent English words; the search for each one's translations is slow
TEXTS_PER_STEP = {
    "texts": 32,
    "keywords": 12,
    "definitions": 24,
    "reviews": 80,
    "corpus": 80,
    "sentences": 24,
    "synthetic reviews": 32,
}
WARM_UP_FRACTION = 0.05
INPUT_DROPOUT = 0.15  # simulates the noise of poorly aligned languages
REVIEW_LOSS_WEIGHT = 2.0  # of a second loss, on the choice among the review labels alone
NETWORK_SCALE = 0.7  # the network is overconfident on real texts
LEXICAL_SCALE = 1.0
REVIEW_BIAS = -0.5  # on the review labels, which are more frequent in training than in users' texts
LEXICAL_REVIEW_BIAS = -1.4  # a lexical model raises one review label for any text


def create_task(labels: list[str]) -> SingleLabelTask:
    return SingleLabelTask("topic", labels, [1 / len(labels)] * len(labels))


class EnglishSwitching(CodeSwitching):
    """Translates frequent English words. Otherwise only reviews would have words of other languages."""

    def __init__(self, model: Model) -> None:
        super().__init__(word_ids := model.encoder.lookup.word_ids, seed=0)
        self._first_id = word_ids.first["en"]
        self.prepare(self._first_id + np.arange(SWITCHED_WORD_COUNT))

    def switch(self, batch: EncodedBatch, fraction: float, rng: np.random.Generator) -> EncodedBatch:
        mask = (self._first_id <= batch.ids) & (batch.ids < self._first_id + SWITCHED_WORD_COUNT)
        switched = super().switch(replace(batch, ids=np.where(mask, batch.ids, UNKNOWN_WORD_ID)), fraction, rng)
        return replace(batch, ids=np.where(mask, switched.ids, batch.ids))


def fit_network(model: Model, sources: dict[str, Dataset]) -> None:
    """Train the network of `model` on batches that have TEXTS_PER_STEP of each of `sources`."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # the weights of unused units decay to values that slow every step
    rng, settings, network = np.random.default_rng(0), model.manifest.settings, build_network(model).train()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, STEP_COUNT, pct_start=WARM_UP_FRACTION, anneal_strategy="linear"
    )
    rows_by_source = {
        name: rng.choice(len(data), (STEP_COUNT, TEXTS_PER_STEP[name]), p=data.weights / data.weights.sum())
        for name, data in sources.items()
    }
    review_columns, switching = slice(len(REVIEW_LABELS)), EnglishSwitching(model)
    for step in track_progress(range(STEP_COUNT), "training"):
        data = Dataset.concatenate([sources[name].take(rows[step]) for name, rows in rows_by_source.items()])
        batch = TensorBatch(augment(data.encoded, settings, switching, rng), model.encoder, torch.device("cpu"))
        keep_mask = rng.random(batch.vectors.shape, dtype=np.float32) >= INPUT_DROPOUT  # faster than torch's dropout
        batch.vectors *= batch.to_tensor(keep_mask * np.float32(1 / (1 - INPUT_DROPOUT)))
        [logits], targets = network(batch), batch.to_tensor(data.targets).float()
        review_loss = cross_entropy(logits[:, review_columns], targets[:, review_columns])
        optimiser.zero_grad()
        (cross_entropy(logits, targets) + REVIEW_LOSS_WEIGHT * review_loss).backward()
        optimiser.step()
        schedule.step()
    model.update_files(network.to_files())


def fit_lexical_models(model: Model, reviews: Dataset) -> None:
    """Add a lexical model for each language of `reviews`. It has weights for the review labels only."""
    manifest = replace(model.manifest, task=create_task(list(REVIEW_LABELS)))
    reviews = replace(reviews, targets=reviews.targets[:, : len(REVIEW_LABELS)], weights=np.ones(len(reviews)))
    for lang, rows in reviews.encoded.by_language.items():
        lexical_model = fit_lexical(reviews.take(rows), manifest)
        lexical_model.bias = np.pad(lexical_model.bias, (0, len(LABELS) - len(REVIEW_LABELS)))
        model.update_files(to_lexical_files(lang, lexical_model))


def build_calibrations(lexical_languages: list[str]) -> dict[str, Calibration]:
    is_review_label = np.isin(LABELS, REVIEW_LABELS)
    bias, lexical_bias = (np.where(is_review_label, value, 0).tolist() for value in (REVIEW_BIAS, LEXICAL_REVIEW_BIAS))
    calibrations = {lang: Calibration([NETWORK_SCALE, LEXICAL_SCALE], lexical_bias) for lang in lexical_languages}
    return {OTHER_LANGUAGES: Calibration([NETWORK_SCALE], bias)} | calibrations


def main(data: Path, wordnet: Path, corpus: Path, bundled: Path) -> None:
    reviews = read_reviews(data, "train")
    texts = Texts([review.text for review in reviews], [review.lang for review in reviews])
    model = Recipe(architecture="words", settings=SETTINGS).create_model(create_task(LABELS), texts)
    sources = collect_sources(model, reviews, WordNet(wordnet), corpus)
    fit_network(model, sources)
    fit_lexical_models(model, sources["reviews"])
    model.manifest.calibrations = build_calibrations(list(texts.count_by_language()))
    model.update_files(add_training_set(model.files, hash_texts(texts.texts)))
    model.save(bundled / "topic")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
