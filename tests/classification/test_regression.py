import json
from dataclasses import replace

import pytest
import spacy
from spacy.training import Example

import clwe_spacy


def convert_to_stars(records):
    return [replace(record, labels={"stars": 4.5 if record.labels["mood"] == "glad" else 1}) for record in records]


@pytest.mark.parametrize("architecture", ["auto", "cnn"])
@pytest.mark.slow
def test_regression_works_in_commands_and_pipe(clwe, toy, toy_space, tmp_path, architecture):
    for lang, count in (("de", 600), ("fr", 60)):
        rows = (
            f"{record.text};{str(record.labels['stars']).replace('.', ',')}\n"
            for record in convert_to_stars(toy.records(lang, count))
        )
        (tmp_path / f"{lang}.csv").write_text("text;stars\n" + "".join(rows))
    german_source, french_source, model = f"de={tmp_path / 'de.csv'}", f"fr={tmp_path / 'fr.csv'}", tmp_path / "model"
    options = "--space", toy_space, "--architecture", architecture
    assert "Pearson 0.9" in clwe("train", german_source, "--task", "stars", "--numeric", *options, "-o", model).err
    metrics = json.loads(clwe("evaluate", french_source, "--model", model, "--json").out)["stars"]
    assert metrics["pearson"] > 0.9 and metrics["spearman"] > 0.7 and metrics["mean_absolute_error"] < 0.6
    assert "mean baseline" in clwe("evaluate", french_source, "--model", model).out

    record = next(clwe_spacy.annotate(french_source, model))
    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_classifier", config={"model": str(model)})
    doc = nlp.make_doc(record.text)
    doc._.language = "fr"
    assert 1 <= record.predicted["stars"] <= 4.5 and not record.scores
    assert nlp(doc)._.predicted["stars"] == pytest.approx(record.predicted["stars"], abs=1e-3)


def test_pipe_trains_a_regression_model(toy, toy_space):
    nlp = spacy.blank("de")
    nlp.add_pipe("clwe_classifier", config={"task": "stars", "numeric": True, "space": str(toy_space)})
    examples = [
        Example.from_dict(nlp.make_doc(record.text), {"cats": record.labels})
        for record in convert_to_stars(toy.records("de", 200))
    ]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(30):
        nlp.update(examples, sgd=optimizer)
    assert nlp.evaluate(examples)["stars_pearson"] > 0.9


def test_numeric_training_rejects_a_non_numeric_label(toy, toy_space):
    with pytest.raises(clwe_spacy.ClweError, match="not a number"):
        clwe_spacy.train(toy.records("de", 20), task="mood", numeric=True, space=toy_space)
