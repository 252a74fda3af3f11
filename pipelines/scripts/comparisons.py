"""Train the network of `clwe_comparisons`, or measure it: python pipelines/scripts/comparisons.py DATA ACTION

develop   cross-validate on compsent's train.csv
train     learn from all of train.csv, and write clwe_spacy/bundled/comparisons
test      score the bundled network on test.csv, from the raw sentences and the two names

Beside compsent's English sentences it learns from their word-for-word translations through the space
(code-switching), and from the patterns of comparisons.toml in each language.
"""

import csv
import random
import re
import sys
import tomllib
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import classification_report
from torch import nn

from clwe_spacy import Space
from clwe_spacy.lexicons.comparisons import (
    GRU_PARAMETERS,
    LABELS,
    TOKEN_KINDS,
    ComparisonFinder,
    EncodedMentionPair,
    MentionPair,
    TextWithTargets,
    encode_mention_pair,
    predict_probabilities,
)
from clwe_spacy.lexicons.finders import make_tokenizer
from clwe_spacy.lexicons.terms import build_term_matcher
from clwe_spacy.lexicons.translation import find_translations
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY, Artifact

PROJECTION_SIZE = 64  # dimensions of a projected word vector
HIDDEN_SIZE = 56  # per direction
EPOCHS = 14
BATCH_SIZE = 64
LEARNING_RATE = 4e-3
DROPOUT = 0.3
WORD_DROPOUT = 0.05
CODE_SWITCH_RATE = 0.3  # the share of compsent's sentences that an epoch sees in another language
MAX_TRANSLATED_WORDS = 1500  # compsent's most frequent; the others keep their English vectors
PATTERN_SENTENCES = 240  # for each language and epoch
FILLER_ROWS = (60, 6000)  # words that pad a pattern: common ones, but few that compare or negate
FOLDS = 5

Example = tuple[EncodedMentionPair, str, int]  # with its language and label


class Network(nn.Module):
    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.project = nn.Linear(dimensions, PROJECTION_SIZE, bias=False)
        self.kinds, self.zones = nn.Embedding(len(TOKEN_KINDS), PROJECTION_SIZE), nn.Embedding(3, PROJECTION_SIZE)
        self.gru = nn.GRU(PROJECTION_SIZE, HIDDEN_SIZE, batch_first=True, bidirectional=True)
        self.output = nn.Linear(3 * 2 * HIDDEN_SIZE, len(LABELS))
        self.dropout = nn.Dropout(DROPOUT)
        nn.init.normal_(self.project.weight, std=0.4)  # the vectors have length 1
        for table in (self.kinds, self.zones):
            nn.init.normal_(table.weight, std=0.3)

    def forward(self, vectors: torch.Tensor, kinds: torch.Tensor, zones: torch.Tensor) -> torch.Tensor:
        """All sequences of a batch are equally long."""
        inputs = torch.tanh(self.project(vectors) + self.kinds(kinds) + self.zones(zones))
        states = self.gru(self.dropout(inputs))[0]
        pooled = [states.masked_fill((zones != zone)[..., None], -1).amax(dim=1) for zone in range(3)]
        return self.output(self.dropout(torch.cat(pooled, dim=1)))

    def export_weights(self) -> dict[str, np.ndarray]:
        weights = {name: getattr(self, name).weight for name in ("project", "kinds", "zones", "output")}
        weights["output_bias"] = self.output.bias
        for direction, suffix in (("forward", "_l0"), ("backward", "_l0_reverse")):
            weights |= {f"{direction}_{part}": getattr(self.gru, part + suffix) for part in GRU_PARAMETERS}
        return {name: weight.detach().numpy() for name, weight in weights.items()}


def read_compsent(path: Path) -> list[tuple]:
    """Return each sentence's tokens, the mentions of its two names, and its label."""
    tokenizer, sentences = make_tokenizer("en"), []
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            tokens = tokenizer.tokenize(row["text"])
            targets = build_term_matcher({row["first"]: "first", row["second"]: "second"}, [], tokenizer).find_matches(
                tokens.words
            )
            sentences.append((tokens, targets, LABELS.index(row["label"].lower())))
    return sentences


def encode_sentences(sentences: list[tuple], space: Space) -> list[Example]:
    return [
        (encode_mention_pair(MentionPair(tokens, *targets, 0, len(tokens.words)), space["en"], "en"), "en", label)
        for tokens, targets, label in sentences
        if [name for _, _, name in targets] == ["first", "second"]
    ]


class Augmenter:
    """Generates each epoch's code-switched and synthetic examples, as vectors."""

    def __init__(self, examples: list[Example], space: Space) -> None:
        self.space, self.random = space, random.Random(0)
        tables = tomllib.loads((Path(__file__).parents[1] / "comparisons.toml").read_text(encoding="utf-8"))
        self.patterns = {
            lang: {key: [entry.strip() for entry in entries.split("|")] for key, entries in table.items()}
            for lang, table in tables.items()
            if lang in space
        }
        for lang, lists in self.patterns.items():
            for key in ("good", "bad") if lang != "en" else ():
                translations = space.translate(self.patterns["en"][key], "en", lang).values()
                # Listed words are more reliable than translations, so they are sampled three times as often.
                lists[key] = 3 * lists[key] + [best[0][0].lower() for best in translations if best]
        self.tokenizers = {lang: make_tokenizer(lang) for lang in self.patterns}
        rows, counts = np.unique(np.concatenate([encoded.rows for encoded, _, _ in examples]), return_counts=True)
        frequent_rows = rows[1:][
            np.argsort(-counts[1:], kind="stable")[:MAX_TRANSLATED_WORDS]
        ]  # the first row is "unknown"
        self.translation_indices = np.full(len(space["en"]) + 1, -1)
        self.translation_indices[frequent_rows] = np.arange(len(frequent_rows))
        self.translations = [
            space[lang].vectors(find_translations(space, "en", frequent_rows, lang, 1)[:, 0])
            for lang in self.patterns
            if lang != "en"
        ]

    def sample_epoch(self, examples: list[Example]) -> list[tuple]:
        synthetic_examples = [self._sample_pattern(lang) for lang in self.patterns for _ in range(PATTERN_SENTENCES)]
        inputs = []
        for index, (encoded, lang, label) in enumerate(examples + synthetic_examples):
            vectors = self.space[lang].vectors(encoded.rows)
            if index < len(examples) and self.random.random() < CODE_SWITCH_RATE:
                indices = self.translation_indices[encoded.rows]
                vectors[indices >= 0] = self.random.choice(self.translations)[indices[indices >= 0]]
            inputs.append((vectors, encoded.kinds, encoded.segments, label))
        return inputs

    def _sample_filler(self, lang: str, max_words: int, first_row: int = FILLER_ROWS[0]) -> str:
        """Return up to `max_words` random words, sampled by Zipf's law."""
        rows = (
            first_row * (FILLER_ROWS[1] / first_row) ** self.random.random()
            for _ in range(self.random.randint(0, max_words))
        )
        words = (self.space[lang].words[int(row)] for row in rows)
        return " ".join(word.lower() for word in words if word.isalpha())

    def _sample_adjective(self, lang: str, key: str) -> str:
        """Return a word of the list `key`, sometimes with filler words, as in "takes better pictures than"."""
        choice, uniform, lists = self.random.choice, self.random.random, self.patterns[lang]
        word = choice(lists[key])
        if key in ("better", "worse") and (degree := choice(["more", "less", "", "", ""])) in lists:
            word = (
                f"{choice(lists[degree])} {choice(lists['good' if (key == 'better') == (degree == 'more') else 'bad'])}"
            )
        before, after = (self._sample_filler(lang, 2 * (uniform() < 0.3)) for _ in range(2))
        return f" {before} {word} {after} " if key in ("better", "worse") else f" {word} "

    def _sample_pattern(self, lang: str) -> Example:
        choice, uniform, lists = self.random.choice, self.random.random, self.patterns[lang]
        has_preference = uniform() < 0.6
        if has_preference or uniform() < 0.7:
            text = choice(lists["prefers" if has_preference else "none"])
        else:
            text = " ".join(
                [
                    self._sample_filler(lang, 5, 1),
                    "X",
                    self._sample_filler(lang, 12, 1),
                    "Y",
                    self._sample_filler(lang, 5, 1),
                ]
            )
        text = re.sub(r"\{(\w+)}", lambda match: self._sample_adjective(lang, match[1]), text)

        # Add filler words around the names, as in "my old X phone".
        def sample_padding() -> str:
            return self._sample_filler(lang, uniform() < 0.4)

        text = re.sub(
            r"(?<![A-Za-z])[XYZ](?![A-Za-z])",
            lambda match: f" {sample_padding()} qq{match[0]}qq {sample_padding()} ",
            text,
        )
        if uniform() < 0.4:
            text = f"{self._sample_filler(lang, 6, 1)} {choice([',', ''])} {text}"
        if uniform() < 0.5 and text[-1] not in "?？;":
            text = f"{text} {choice([',', ''])} {self._sample_filler(lang, 8, 1)}"
        tokens = self.tokenizers[lang].tokenize(text + choice(["", ".", ".", "!"]) * (text[-1] not in "?？;"))
        preferred, other = tokens.words.index("qqxqq"), tokens.words.index("qqyqq")
        first, second = ((index, index + 1, "") for index in sorted((preferred, other)))
        label = "none" if not has_preference else "better" if preferred < other else "worse"
        return (
            encode_mention_pair(MentionPair(tokens, first, second, 0, len(tokens.words)), self.space[lang], lang),
            lang,
            LABELS.index(label),
        )


def make_batches(examples: list[tuple], rng: random.Random) -> list[list[tuple]]:
    by_length: dict[int, list[tuple]] = {}
    for example in rng.sample(examples, len(examples)):
        by_length.setdefault(len(example[0]), []).append(example)
    all_batches = [
        group[start : start + BATCH_SIZE] for group in by_length.values() for start in range(0, len(group), BATCH_SIZE)
    ]
    return rng.sample(all_batches, len(all_batches))


def train(examples: list[Example], augmenter: Augmenter) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    network = Network(augmenter.space.dimensions)
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.05)
    for epoch in range(EPOCHS):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2 * (1 - epoch / EPOCHS))
        for batch in make_batches(augmenter.sample_epoch(examples), augmenter.random):
            vectors, kinds, zones, labels = (torch.from_numpy(np.array(part)) for part in zip(*batch, strict=True))
            vectors *= torch.rand(*kinds.shape, 1) > WORD_DROPOUT
            optimiser.zero_grad()
            (
                nn.functional.cross_entropy(network(vectors, kinds, zones), labels, reduction="sum") / BATCH_SIZE
            ).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
    check_numpy_parity(network.eval(), examples[0][0], augmenter.space)
    return network.export_weights()


def check_numpy_parity(network: Network, encoded: EncodedMentionPair, space: Space) -> None:
    parts = (space["en"].vectors(encoded.rows), encoded.kinds, encoded.segments)
    expected = network(*(torch.from_numpy(part)[None] for part in parts)).softmax(dim=1).detach()
    np.testing.assert_allclose(
        predict_probabilities([encoded], space["en"], network.export_weights()), expected, atol=1e-4
    )


def print_report(gold_labels: list[int], predictions: list[int]) -> None:
    """The paper's F1 is the weighted average."""
    print(classification_report(gold_labels, predictions, target_names=LABELS, digits=3), flush=True)


def main(data: Path, action: str) -> None:
    space = Space()
    if action == "test":
        sentences = read_compsent(data / "compsent" / "test.csv")
        results = ComparisonFinder(space).find_comparisons(
            [TextWithTargets(tokens, targets, "en") for tokens, targets, _ in sentences]
        )
        predictions = [
            0 if not comparisons else 1 if comparisons[0].preferred == "first" else 2 for comparisons in results
        ]
        return print_report([label for _, _, label in sentences], predictions)
    examples = encode_sentences(read_compsent(data / "compsent" / "train.csv"), space)
    augmenter = Augmenter(examples, space)
    if action == "train":
        files = {f"{name}.npy": array.astype(np.float16) for name, array in train(examples, augmenter).items()}
        return Artifact("model", {"task": "comparisons", "space": space.fingerprint}, files).save(
            BUNDLED_DIRECTORY / "comparisons"
        )
    gold_labels, predictions = [], []
    for fold in range(FOLDS):
        weights = train([example for index, example in enumerate(examples) if index % FOLDS != fold], augmenter)
        encoded, _, labels = zip(*examples[fold::FOLDS], strict=True)
        gold_labels += labels
        predictions += predict_probabilities(encoded, space["en"], weights).argmax(axis=1).tolist()
    return print_report(gold_labels, predictions)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
