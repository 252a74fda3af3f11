"""The main job on the samples in this folder: parse, label by rule, and classify French in a spaCy pipeline."""

from pathlib import Path

import spacy

import clwe_spacy

HERE = Path(__file__).parent

nlp = spacy.blank("fr")
nlp.add_pipe("clwe_topic", config={"labels": ["books", "dvd", "music"]})  # the corpus has only these
nlp.add_pipe("clwe_sentiment")

print("French reviews: true label -> predicted label")
reviews = list(clwe_spacy.read(HERE / "csd", lang="fr"))
docs = list(nlp.pipe(review.text for review in reviews))
for review, doc in list(zip(reviews, docs, strict=True))[::3]:
    verdicts = (f"{review.labels[task]:>8} -> {doc._.predicted[task]!s:8}" for task in ("topic", "sentiment"))
    print(*verdicts, f" {' '.join(review.text.split())[:56]}…")
for task in ("topic", "sentiment"):
    right = sum(doc._.predicted[task] == review.labels[task] for review, doc in zip(reviews, docs, strict=True))
    print(f"{task}: {right} of {len(reviews)} right")

print("\nOther French texts: the topic among all labels")
general_nlp = spacy.blank("fr")
general_nlp.add_pipe("clwe_topic")
for doc in general_nlp.pipe(["Le serveur a oublié notre dessert.", "Le Sénat a voté la réforme.", "À plus tard !"]):
    print(f"  {doc._.topic!s:10}{doc.text}")

print("\nA French dialogue: the label from its laughter, the rule, and the model's probability from what came before")
dialogue = clwe_spacy.label(HERE / "duel" / "fr" / "appart.TextGrid")
for record in clwe_spacy.annotate(dialogue, "humour"):
    columns = f"{record.labels['humour']:13}{record.rules['humour']:22}{record.scores['humour']['humorous']:.2f}"
    print(f"  {columns}  {record.meta['speaker']}: {record.text}")
