"""Train the bundled courtesy tagger, which finds greetings, small talk and signatures.

python pipelines/scripts/courtesy/build.py DATA BUNDLED

DATA holds cls-acl10-unprocessed.tar.gz and written-humour/. BUNDLED holds the space and gets the tagger.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "sentiment"))

import numpy as np
import orjson
import torch
from cues import build_cues
from letters import Letter, LetterGenerator
from material import Templates, read_material
from messages import MessageGenerator
from network import TaggerNetwork, compute_loss
from sklearn.cluster import KMeans
from vocabulary import Vocabulary, build_vocabulary

import clwe_spacy
from clwe_spacy.text.cleaning.courtesy import CUES_FILE
from clwe_spacy.text.cleaning.prefilter import Prefilter
from clwe_spacy.text.cleaning.tagger import WEIGHTS_FILE, WORDS_FILE
from clwe_spacy.text.cleaning.tagger_tokens import UNKNOWN_WORD_ID, Shape, TokenEncoder

# By language, the number of generated messages.
LETTER_COUNTS = {"en": 34_000, "de": 18_000, "es": 18_000, "pt": 16_000, "fr": 10_000, "it": 6000, "nl": 3500}
LETTER_COUNTS |= {"pl": 2200, "ru": 2200}
DEFAULT_LETTER_COUNT = 900
EPOCHS = 4
BATCH_SIZE = 64
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.05
TRANSLATION_PROBABILITY = 0.25  # of an English message, word by word, into a random language
SYNONYM_PROBABILITY = 0.08  # of a word
WORD_DROPOUT = 0.06
CODEBOOK_COUNT = 3  # a word's embedding is the sum of one row of each
CODEBOOK_SIZE = 256  # so that a row index is one byte
MATERIAL_WORD_WEIGHT = 30  # in the codebooks, so that the words of formulas are stored most exactly

_ENGLISH_FALLBACK_KEYS = ("client_footers", "footers", "job_titles")  # often in English in any message
_OPTIONAL_TEMPLATES: Templates = {"salutations": [], "informal_closings": [], "afterthoughts": [], "fillers": []}
_REVIEW_LANGUAGES = ("de", "en", "fr")
_POST_FILES = {"en": "written-humour/hahackathon.csv", "es": "written-humour/pghumor.csv"}  # informal content
_SENTENCE = re.compile(r"(?:^|(?<=[.!?] ))[^.!?\n]{3,140}[.!?]")
_MAX_PASSAGE_CHARACTERS = 160
_MIN_CUED_SENTENCE_WORDS = 7  # a shorter sentence with a cue is usually a formula; a longer one is "Thanks to ..."
_CUED_SENTENCE_DILUTION = 50  # one in this many other sentences is mixed in, since those with cues are few
_MIN_TRANSLATED_COUNT = 30  # occurrences; rarer words would take most of the time to translate

type Example = tuple[np.ndarray, np.ndarray, int, int, str]  # word ids, shapes, first and last token of the body, lang
type Substitutions = dict[tuple[str, str], np.ndarray]  # by source and target language, each id's nearest other word


def list_corpora(data_directory: Path, lang: str, prefilter: Prefilter) -> list[list[str]]:
    """Return lists of content in `lang`: model-written opinions and, where there are any, reviews and short posts."""
    generator = MessageGenerator(lang)
    examples = [*generator.generate_messages(), *generator.generate_requests(), *generator.generate_framed_words()]
    corpora = [[example.text for example in examples if example.text]]
    if lang in _REVIEW_LANGUAGES:
        archive = data_directory / "cls-acl10-unprocessed.tar.gz"
        reviews = [review.text for review in clwe_spacy.read(archive, lang=lang, split="train")]
        sentences = [sentence for review in reviews for sentence in _SENTENCE.findall(review)]
        endings = [review[-_MAX_PASSAGE_CHARACTERS:].partition(" ")[2] for review in reviews]
        sentences_with_cues = [
            sentence
            for sentence in sentences
            if sentence.count(" ") >= _MIN_CUED_SENTENCE_WORDS
            and (prefilter.may_have_greeting(sentence) or prefilter.compute_signature_bound(sentence))
        ]
        corpora += [sentences, sentences[::_CUED_SENTENCE_DILUTION] + sentences_with_cues, list(filter(None, endings))]
    if lang in _POST_FILES:
        posts = [post.text for post in clwe_spacy.read(data_directory / _POST_FILES[lang])]
        corpora.append([post for post in posts if 0 < len(post) <= _MAX_PASSAGE_CHARACTERS])
    return corpora


def encode_letter(letter: Letter, lang: str, encoder: TokenEncoder) -> Example:
    opening, body, _ = letter
    word_ids, shapes, widths = encoder.encode_text("".join(letter))
    ends = widths[1:-1].cumsum()
    first_index, last_index = ends.searchsorted([len(opening), len(opening + body) - 1], side="right")
    return word_ids, shapes, first_index, last_index, lang


def generate_examples(
    data_directory: Path, material: dict[str, Templates], shared: Templates, vocabulary: Vocabulary
) -> Iterator[Example]:
    encoder, prefilter = TokenEncoder(vocabulary.trie), Prefilter(build_cues(material, shared))
    fallback = _OPTIONAL_TEMPLATES | shared | {key: material["en"][key] for key in _ENGLISH_FALLBACK_KEYS}
    for lang, templates in material.items():
        corpora, words = list_corpora(data_directory, lang, prefilter), vocabulary.words_by_language[lang]
        generator = LetterGenerator(lang, fallback | templates, corpora, words)
        for _ in range(LETTER_COUNTS.get(lang, DEFAULT_LETTER_COUNT)):
            yield encode_letter(generator.generate_letter(), lang, encoder)


def build_substitutions(examples: list[Example], vocabulary: Vocabulary) -> Substitutions:
    """Return the substitutions from English into every language, and within each language of `LETTER_COUNTS`."""
    substitutions: Substitutions = {}
    for source in LETTER_COUNTS:
        counts = np.bincount(np.concatenate([word_ids for word_ids, *_, lang in examples if lang == source]))
        counts[UNKNOWN_WORD_ID] = 0
        source_ids = np.flatnonzero(counts >= _MIN_TRANSLATED_COUNT)
        for target in vocabulary.words_by_language if source == "en" else [source]:
            substitutions[source, target] = np.arange(len(vocabulary.features))
            substitutions[source, target][source_ids] = vocabulary.find_translations(source_ids, target)
    return substitutions


def collate_batch(
    examples: list[Example], substitutions: Substitutions, rng: np.random.Generator
) -> Iterator[torch.Tensor]:
    """Yield the augmented and padded word ids, the shapes, the lengths, and the bodies' first and last indices."""
    lengths = [len(word_ids) for word_ids, *_ in examples]
    word_ids = np.full((len(examples), max(lengths)), UNKNOWN_WORD_ID)
    shapes = np.full(word_ids.shape, Shape.TEXT_BOUNDARY)
    tables = [table for (source, _), table in substitutions.items() if source == "en"]
    for row, (ids, example_shapes, _, _, lang) in enumerate(examples):
        if lang == "en" and rng.random() < TRANSLATION_PROBABILITY:
            ids = tables[rng.integers(len(tables))][ids]
        elif (lang, lang) in substitutions:
            ids = np.where(rng.random(len(ids)) < SYNONYM_PROBABILITY, substitutions[lang, lang][ids], ids)
        word_ids[row, : len(ids)], shapes[row, : len(ids)] = ids, example_shapes
    word_ids[rng.random(word_ids.shape) < WORD_DROPOUT] = UNKNOWN_WORD_ID
    indices = np.array([example[2:4] for example in examples]).T
    return map(torch.as_tensor, (word_ids, shapes, lengths, *indices))


def train_network(examples: list[Example], vocabulary: Vocabulary) -> TaggerNetwork:
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), TaggerNetwork(vocabulary.features, vocabulary.is_in_material)
    substitutions, batch_count = build_substitutions(examples, vocabulary), len(examples) // BATCH_SIZE
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, EPOCHS * batch_count, pct_start=0.1)
    for epoch in range(EPOCHS):
        # Similar lengths save padding. The noise mixes the kinds of message, whose lengths differ.
        order = np.argsort([len(word_ids) for word_ids, *_ in examples] * rng.uniform(1, 1.4, len(examples)))
        batches, losses = np.array_split(order, batch_count), []
        for index in rng.permutation(batch_count):
            word_ids, shapes, lengths, *targets = collate_batch(
                [examples[row] for row in batches[index]], substitutions, rng
            )
            loss = compute_loss(network(word_ids, shapes, lengths), lengths, *targets)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.3f}", flush=True)
    return network.eval()


def quantise_embeddings(network: TaggerNetwork, vocabulary: Vocabulary) -> dict[str, np.ndarray]:
    """Return codebooks and each listed word's row in each of them, by residual vector quantisation."""
    residuals = network.embed_words(torch.arange(1, len(vocabulary.features))).detach().numpy()
    weights = np.where(vocabulary.is_in_material, MATERIAL_WORD_WEIGHT, 1) * (1 + vocabulary.features[:, -1]) ** 2
    codebooks, codes = [], []
    for _ in range(CODEBOOK_COUNT):
        clustering = KMeans(CODEBOOK_SIZE, init="random", n_init=1, max_iter=25, random_state=0)
        codes.append(clustering.fit_predict(residuals, sample_weight=weights[1:]))
        codebooks.append(clustering.cluster_centers_)
        residuals = residuals - codebooks[-1][codes[-1]]
    return {"codebooks": np.array(codebooks, dtype=np.float16), "word_codes": np.array(codes, dtype=np.uint8)}


def main(data_directory: Path, bundled_directory: Path) -> None:
    material, shared = read_material()
    vocabulary = build_vocabulary(clwe_spacy.Space(bundled_directory / "space"), material)
    network = train_network(list(generate_examples(data_directory, material, shared, vocabulary)), vocabulary)
    output_directory = bundled_directory / "courtesy"
    output_directory.mkdir(exist_ok=True)
    vocabulary.trie.save(str(output_directory / WORDS_FILE))
    np.savez(output_directory / WEIGHTS_FILE, **network.export_layers(), **quantise_embeddings(network, vocabulary))
    (output_directory / CUES_FILE).write_bytes(orjson.dumps(build_cues(material, shared)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
