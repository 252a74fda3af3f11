"""Training and classifying, beside spaCy's default textcat and a multilingual MiniLM.

Every run is a new process that has been warmed up on one other sentence only.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import Job, Prepared, Run, Scaled, Setting, clwe, python

import clwe_spacy

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CLASSIFIERS = ("clwe_topic", "clwe_sentiment", "clwe_humour")
WARM_UP_TEXT = "Voici une phrase."
MINILM_SCRIPT = f"""
import csv, sys
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
rows = list(csv.DictReader(open(sys.argv[1], encoding="utf-8")))
vectors = SentenceTransformer({MINILM!r}, device="cpu").encode([row["text"] for row in rows], normalize_embeddings=True)
LogisticRegression(alpha=0.1).fit(vectors, [row["label"] for row in rows])
"""


def build_pipeline(pipes: tuple[str, ...]) -> object:
    import spacy

    nlp = spacy.blank("fr")
    for name in pipes:
        pipe = nlp.add_pipe(name)
        for label in ("negative", "positive") if name == "textcat" else ():
            pipe.add_label(label)
    nlp.initialize()
    nlp(WARM_UP_TEXT)
    return nlp


def prepare_pipe(pipes: tuple[str, ...], texts: list[str]) -> Run:
    nlp = build_pipeline(pipes)
    return lambda: deque(nlp.pipe(texts), 0)


def prepare_single_calls(pipes: tuple[str, ...], texts: list[str]) -> Run:
    nlp = build_pipeline(pipes)
    return lambda: deque(map(nlp, texts), 0)


def prepare_annotate(records: list) -> Run:
    models = [clwe_spacy.Model.load(task) for task in ("topic", "sentiment", "humour")]
    deque(clwe_spacy.annotate([clwe_spacy.Record(WARM_UP_TEXT, lang="fr")], models), 0)
    return lambda: deque(clwe_spacy.annotate(records, models), 0)


def prepare_predict(directory: Path, records: list) -> Run:
    model = clwe_spacy.Model.load(directory)
    model.predict([WARM_UP_TEXT])
    return partial(model.predict, records)


def prepare_minilm(texts: list[str]) -> Run:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MINILM, device="cpu")
    model.encode([WARM_UP_TEXT])
    return partial(model.encode, texts)


def prepare_textcat_epoch(records: list) -> Run:
    import spacy
    from spacy.training import Example

    nlp = spacy.blank("de")
    nlp.add_pipe("textcat")
    cats = [{label: r.labels["sentiment"] == label for label in ("negative", "positive")} for r in records]
    examples = [Example.from_dict(nlp.make_doc(r.text), {"cats": c}) for r, c in zip(records, cats, strict=True)]
    nlp.initialize(lambda: examples)
    return lambda: deque(map(nlp.update, spacy.util.minibatch(examples, 16)), 0)


def prepare_start_up(pipes: tuple[str, ...]) -> Run:
    import spacy

    nlp = spacy.blank("fr")
    return lambda: ([nlp.add_pipe(name) for name in pipes], nlp(WARM_UP_TEXT))


def prepare_registration() -> Run:
    from importlib import import_module

    import_module("spacy")
    return partial(import_module, "clwe_spacy.components.factories")


def prepare_vectors(texts: list[str]) -> Run:
    nlp = build_pipeline(("clwe_vectors",))
    return lambda: deque((doc._.aligned_vector for doc in nlp.pipe(texts)), 0)


def iter_pipe_jobs(setting: Setting, french: list) -> Iterator[Job]:
    yield "what being installed adds to `spacy.blank`", Prepared(prepare_registration), "", None
    yield (
        "add four pipes and run a first Doc",
        Prepared(partial(prepare_start_up, ("clwe_vectors", *CLASSIFIERS))),
        "",
        None,
    )
    short_texts = [record.text[:60] for record in french[:1000]]
    textcat = "one textcat", Prepared(partial(prepare_single_calls, ("textcat",), short_texts))
    for pipes in (("clwe_sentiment",), CLASSIFIERS):
        name = f"`nlp(text)`, 1,000 short texts, {len(pipes)} of our pipes"
        yield name, Prepared(partial(prepare_single_calls, pipes, short_texts)), *textcat
    tweets = list(clwe_spacy.read(setting.data / "own-labels" / "tweets" / "test.csv", lang="fr"))
    for kind, records in (("tweets", tweets), ("reviews", french[::10])):
        texts = [record.text for record in records]
        run, peer = (Prepared(partial(prepare_single_calls, (pipe,), texts)) for pipe in ("clwe_sentiment", "textcat"))
        yield f"`nlp(text)`, {len(texts):,} {kind}, 1 of our pipes", run, "one textcat", peer
    texts = [record.text for record in french]
    tokenizer = "the tokenizer alone", Prepared(partial(prepare_pipe, (), texts))
    yield (
        "`nlp.pipe`, three classifiers, 12,000 reviews",
        Prepared(partial(prepare_pipe, CLASSIFIERS, texts)),
        *tokenizer,
    )
    yield "`nlp.pipe`, aligned vectors, 12,000 reviews", Prepared(partial(prepare_vectors, texts)), *tokenizer


def iter_annotation_jobs(setting: Setting, french: list) -> Iterator[Job]:
    source, output = setting.scratch / "fr.csv", setting.scratch / "out.csv"
    french = [clwe_spacy.Record(record.text, record.id, "fr", record.labels) for record in french]
    command = clwe("annotate", source, "-o", output)
    peer = Prepared(partial(prepare_minilm, [record.text for record in french[::20]]))
    clwe_spacy.write(french[:1], source)
    yield "`clwe annotate`, one review", command, "`import spacy`", python("-c", "import spacy")
    for records, factor in ((french[::10], 2), (french, 20)):
        clwe_spacy.write(records, source)
        size, scaled = f"{len(records):,} reviews", ("MiniLM", Scaled(peer, factor))
        yield f"`annotate()`, three classifiers, {size}", Prepared(partial(prepare_annotate, records)), *scaled
        yield f"`clwe annotate`, three classifiers, {size}", command, *scaled
    yield "`clwe evaluate`, 12,000 reviews", clwe("evaluate", source, "--model", "sentiment"), *scaled
    clwe_spacy.write(
        (replace(record, lang=None) for record in french),
        source_without_languages := setting.scratch / "no-languages.csv",
    )
    yield (
        "`clwe annotate`, 12,000 reviews with no language",
        clwe("annotate", source_without_languages, "-o", output),
        "with it",
        command,
    )
    dialogue = list(clwe_spacy.read(setting.data / "DUEL", lang="fr"))
    yield f"`annotate()`, {len(dialogue):,} utterances", Prepared(partial(prepare_annotate, dialogue)), "", None


def iter_few_shot_jobs(setting: Setting, french: list) -> Iterator[Job]:
    directory, model = setting.data / "own-labels", setting.scratch / "own"
    training_file = directory / "intent" / "train.csv"
    script = "a script of MiniLM and logistic regression", python("-c", MINILM_SCRIPT, training_file)
    command = clwe("train", training_file, "--task", "label", "-o", model)
    command()
    yield "`clwe train`, 300 short texts", command, *script
    command = clwe("train", directory / "banking" / "large.csv", "--task", "label", "-o", setting.scratch / "large")
    yield "`clwe train`, 10,000 requests with 77 labels", command, "", None
    sentences = list(clwe_spacy.read(directory / "topic" / "test.csv"))
    for name, records, step in (("sentences in 22 languages", sentences, 5), ("reviews", french, 20)):
        peer = Scaled(Prepared(partial(prepare_minilm, [record.text for record in records[::step]])), step)
        run = Prepared(partial(prepare_predict, model, records))
        yield f"that model's `predict`, {len(records):,} {name}", run, "MiniLM", peer


def iter_training_jobs(setting: Setting, german: list) -> Iterator[Job]:
    source = setting.scratch / "de.jsonl"
    command = clwe("train", source, "--task", "sentiment", "-o", setting.scratch / "model")
    for records in (german[::10], german):
        clwe_spacy.write(records, source)
        size, epoch = (
            f"{len(records):,} reviews",
            ("one textcat epoch", Prepared(partial(prepare_textcat_epoch, records))),
        )
        yield f"`clwe train`, {size}", command, *epoch


def jobs(setting: Setting) -> Iterator[Job]:
    corpus = setting.reviews()
    french, german = (list(clwe_spacy.read(corpus, lang=lang)) for lang in ("fr", "de"))
    yield from iter_pipe_jobs(setting, french)
    yield from iter_annotation_jobs(setting, french)
    yield from iter_few_shot_jobs(setting, french)
    yield from iter_training_jobs(setting, german)
