"""Build the bundled features: the meaning network, distilled from a sentence encoder, and the sentiment network.

Usage: python train.py WORK TEACHER_CACHE BUNDLED

WORK is the output directory of corpus.py. TEACHER_CACHE keeps the vectors of single words, as for space/extend.py.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy, dropout, normalize
from translations import SAMPLES_PER_WORD, sample_translations

from clwe_spacy import Space
from clwe_spacy.alignment.settings import DEFAULT_TEACHER
from clwe_spacy.alignment.teacher import Teacher
from clwe_spacy.classification.models.meaning_network import compute_text_embeddings, compute_word_states
from clwe_spacy.encoders.aligned import AlignedEncoder
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import EncoderSpec
from clwe_spacy.storage.artifact import Artifact
from clwe_spacy.vectors.space import BLEND_OF, VARIANT_OF

# On development data, 1,024 units gain one point at three times the cost, and a layer over word pairs gains 0.3.
HIDDEN_UNITS = 384  # of each of the two hidden layers
DIMENSIONS = 256  # the teacher's first principal components
STEP_COUNT = 2500  # 8,000 gain nothing on development data
BATCH_SIZE = 4096
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.02
SWITCHED_TEXT_FRACTION = 0.7  # of English texts are translated into one other language
SWITCHED_WORD_FRACTION = 0.9  # of such a text's words
INPUT_DROPOUT = 0.1  # simulates the noise of poorly aligned languages
COSINE_SCALE = 10  # the inverse temperature of the in-batch similarity loss
SIMILARITY_WEIGHT = 0.3
LOG_INTERVAL = 100  # steps


def load_targets(path: Path) -> torch.Tensor:
    """Return the teacher's vectors in `path` after centring, PCA and normalisation."""
    vectors = torch.tensor(np.load(path)).float()
    vectors -= vectors.mean(dim=0)
    return normalize(vectors @ torch.linalg.eigh(vectors.T @ vectors)[1][:, -DIMENSIONS:])


def initialize_weights(input_dimensions: int) -> dict[str, torch.Tensor]:
    shapes = {
        "hidden": (input_dimensions, HIDDEN_UNITS),
        "output": (HIDDEN_UNITS, DIMENSIONS),
        "text_hidden": (DIMENSIONS, HIDDEN_UNITS),
        "text_output": (HIDDEN_UNITS, DIMENSIONS),
    }
    weights = {name: torch.randn(shape) / (3 * shape[0]) ** 0.5 for name, shape in shapes.items()}
    weights["text_output"] /= 10  # the residual layer starts near the identity
    weights |= {name: torch.zeros(HIDDEN_UNITS) for name in ("hidden_bias", "attention", "text_bias")}
    weights["rarity_power"] = torch.tensor([0.5])
    return {name: weight.requires_grad_() for name, weight in weights.items()}


class Translator:
    """Translates the English texts of a batch word by word, each into one random language."""

    def __init__(self, encoder: AlignedEncoder, teacher: Teacher) -> None:
        word_ids, notes = encoder.lookup.word_ids, encoder.lookup.space.notes
        languages = [lang for lang in notes if lang != "en" and VARIANT_OF not in notes[lang]]
        self._first_id, self._samples = word_ids.first["en"], sample_translations(teacher, word_ids, languages)
        # A table of blends has English rows, so the network has less to learn about it.
        weights = np.array([1 if BLEND_OF in notes[lang] else 2 for lang in languages])
        self._language_probabilities = weights / weights.sum()

    def translate(self, batch: EncodedBatch, rng: np.random.Generator) -> np.ndarray:
        """Return the ids of `batch`, with a random part of them replaced."""
        targets = rng.choice(len(self._samples), len(batch), p=self._language_probabilities)[batch.segment_ids]
        rows, ids = batch.ids - self._first_id, batch.ids.copy()
        mask = (rng.random(len(batch)) < SWITCHED_TEXT_FRACTION)[batch.segment_ids]
        mask &= (rng.random(len(ids)) < SWITCHED_WORD_FRACTION) & (rows >= 0) & (rows < self._samples.shape[1])
        ids[mask] = self._samples[targets[mask], rows[mask], rng.integers(SAMPLES_PER_WORD, size=mask.sum())]
        return ids


def fit_network(space: Space, work_directory: Path, teacher: Teacher) -> dict[str, torch.Tensor]:
    rng, encoder = np.random.default_rng(0), AlignedEncoder(EncoderSpec(), space)
    languages, texts = zip(*json.loads((work_directory / "corpus.json").read_text()), strict=True)
    encoded, all_targets = encoder.encode(texts, languages), load_targets(work_directory / "teacher.npy")
    translator, word_ids = Translator(encoder, teacher), encoder.lookup.word_ids
    all_ids = np.arange(word_ids.count)
    vectors, idf = torch.tensor(word_ids.get_vectors(all_ids)), torch.tensor(word_ids.compute_idf(all_ids))
    weights = initialize_weights(space.dimensions)
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=STEP_COUNT, pct_start=0.1, anneal_strategy="linear"
    )
    for step in range(STEP_COUNT):
        batch = encoded.take(rows := rng.integers(len(encoded), size=BATCH_SIZE))
        ids, targets = torch.tensor(translator.translate(batch, rng)), all_targets[rows]
        states = compute_word_states(weights, dropout(vectors[ids], INPUT_DROPOUT), idf[ids])
        state_sums = torch.zeros(BATCH_SIZE, HIDDEN_UNITS).index_add(0, torch.tensor(batch.segment_ids), states)
        embeddings = compute_text_embeddings(weights, state_sums)
        cosine = (embeddings * targets).sum(dim=1).mean()
        target_similarities = (COSINE_SCALE * targets @ targets.T).softmax(dim=1)
        similarity_loss = cross_entropy(COSINE_SCALE * embeddings @ targets.T, target_similarities)
        optimiser.zero_grad()
        (SIMILARITY_WEIGHT * similarity_loss - cosine).backward()
        optimiser.step()
        schedule.step()
        if (step + 1) % LOG_INTERVAL == 0:
            print(f"step {step + 1}: mean cosine with the teacher {cosine.item():.3f}", flush=True)
    return weights


def main(work_directory: Path, cache_directory: Path, bundled_directory: Path) -> None:
    torch.manual_seed(0)
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    space = Space(bundled_directory / "space")
    weights = fit_network(space, work_directory, Teacher(DEFAULT_TEACHER, cache_directory))
    files = {f"meaning/{name}.npy": weight.detach().half().cpu().numpy() for name, weight in weights.items()}
    opinion = Artifact.open(bundled_directory / "sentiment", "model").get_subdirectory_files("network")
    files |= {f"opinion/{name}": weight for name, weight in opinion.items()}
    Artifact("features", {"fingerprint": space.fingerprint}, files).save(bundled_directory / "features")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
