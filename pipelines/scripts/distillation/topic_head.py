"""Add the general topics to the bundled features: a softmax layer that imitates the bundled topic model.

Usage: python topic_head.py WORK BUNDLED

WORK is the output directory of corpus.py. The layer reads the mean vector and the meaning network's embedding, so it
needs no work per word, unlike the topic model's own network.
"""

import json
import random
import sys
from pathlib import Path

import numpy as np

from clwe_spacy import Model
from clwe_spacy.classification.models.pretrained import PretrainedFeatures
from clwe_spacy.classification.training.dataset import iter_chunks
from clwe_spacy.classification.training.linear import fit_linear
from clwe_spacy.storage.artifact import Artifact

TEXT_COUNT = 40_000
PENALTY = 0.025
TEACHER_SCALE = 0.7  # on the logits of the topic network, which is overconfident
LOGIT_SCALE = 1.5  # sharper probabilities add more to the linear features; chosen on development data
BALANCING_EXPONENT = -0.5  # on a topic's frequency, for its texts' weight; reviews are a quarter of the corpus


def main(work_directory: Path, bundled_directory: Path) -> None:
    teacher = Model.load(bundled_directory / "topic")
    artifact, task = Artifact.open(bundled_directory / "features", "features"), teacher.manifest.task
    files = {name: np.array(artifact.files[name]) for name in artifact.files if not name.startswith("topics/")}
    corpus = json.loads((work_directory / "corpus.json").read_text())
    languages, texts = zip(*random.Random(0).sample(corpus, TEXT_COUNT), strict=True)
    chunks = list(iter_chunks(teacher.encoder.encode(texts, languages)))
    extractor = PretrainedFeatures(teacher.encoder, files)
    inputs = np.vstack([extractor.compute_embeddings(chunk) for chunk in chunks])
    teacher_logits = np.vstack([teacher.predictor.compute_logits(chunk)[0] for chunk in chunks])
    targets = task.apply_inverse_link(TEACHER_SCALE * teacher_logits)
    sample_weights = targets @ targets.mean(axis=0) ** BALANCING_EXPONENT
    head = fit_linear(inputs, targets, sample_weights / sample_weights.mean(), task, np.full(inputs.shape[1], PENALTY))
    print(f"agreement with the teacher: {np.mean(head.compute_logits(inputs).argmax(1) == targets.argmax(1)):.3f}")
    files["topics/weight.npy"] = (LOGIT_SCALE * head.weights).astype(np.float16)
    files["topics/bias.npy"] = (LOGIT_SCALE * head.bias).astype(np.float16)
    files["topics/labels.npy"] = np.array(task.labels)
    Artifact("features", {"fingerprint": artifact.info["fingerprint"]}, files).save(bundled_directory / "features")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
