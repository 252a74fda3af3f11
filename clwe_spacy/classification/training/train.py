"""The public `train` function."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.tasks import SingleLabelTask
from clwe_spacy.classification.tasks.task import METRIC_TITLES
from clwe_spacy.classification.training.recipe import Recipe, Texts
from clwe_spacy.classification.zero_shot.candidates import CandidateLabels
from clwe_spacy.classification.zero_shot.training import fit_candidate_labels
from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.corpus.examples import Example, as_examples, collect_labelled_examples, count_by_language_and_split
from clwe_spacy.corpus.languages import assign_languages, filter_by_language
from clwe_spacy.corpus.sources import Records, as_records, get_candidate_languages, get_source_paths
from clwe_spacy.storage.atomic import check_output_is_not_input
from clwe_spacy.storage.directories import check_replaceable
from clwe_spacy.vectors.space import Space


def train(
    records: Records | None = None,
    output: PathLike | None = None,
    *,
    task: str,
    candidate_labels: CandidateLabels | None = None,
    numeric: bool = False,
    encoder: str = "aligned",
    space: Space | PathLike | None = None,
    architecture: str = "auto",
    adapt: Records | None = None,
    context: str = "words",
    transformer: str | None = None,
    translator: str | None = None,
    translate_to: str | Sequence[str] = (),
    target_precision: float | None = None,
    cascade_fraction: float | None = None,
    seed: int = 0,
    device: str = "cpu",
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Model:
    """Train a model on every record that has a label for `task`.

    Args:
        records: Paths, a data frame or Records. They are optional with `candidate_labels`.
        output: The directory in which to save the model. If None, it is not saved.
        task: The name of the task, or of a table's label column.
        candidate_labels: The labels, as for `Model.from_labels`. The model then also learns from their names and
            from the unlabelled records, and needs no labelled one.
        numeric: Whether the label is a number.
        encoder: `"aligned"`, or `"sentence"` to add a frozen sentence encoder to the aligned word vectors.
        space: A Space or its directory. The default is the bundled space.
        architecture: `"auto"`, or an architecture of `clwe train`.
        adapt: Unlabelled text in the target languages; any labels in it are ignored. With `encoder="sentence"`, the
            sentence encoder is distilled on it into a word-vector model, and only that model is returned.
        context: The dialogue context of an utterance: `"words"` (earlier words and speakers), `"laughter"` (also
            laughter before its start) or `"none"`.
        transformer: A Hugging Face name or directory, for the sentence encoder or the architecture `transformer`.
        translator: A Hugging Face sequence-to-sequence model, whose translations are added to the training texts.
        translate_to: The target languages of `translator`.
        target_precision: If set, the model abstains below the confidence at which this fraction of its held-out
            predictions is correct.
        cascade_fraction: With `encoder="sentence"`, a word-vector model predicts first, and only the texts that it is
            least sure of go to the sentence encoder: this fraction of the held-out texts. `adapt` then distils the
            sentence encoder into that first stage.
        seed: The random seed. Equal seeds give equal models.
        device: The torch device of a network or transformer.
        settings: Hyperparameters, as for `clwe train --set`, such as `{"class_weights": True}`.
        **options: The keyword parameters of `read`, such as `lang`, `split` and `columns`.

    Returns:
        The trained model.

    >>> from clwe_spacy import read
    >>> model = train(read("examples/csd", lang="de"), task="topic")
    >>> model.predict(["Un roman que j'ai lu en une nuit."])[0].label
    'books'
    """
    recipe = Recipe(
        numeric=numeric,
        encoder=encoder,
        architecture=architecture,
        transformer=transformer,
        context=context,
        space=space,
        settings=settings,
        target_precision=target_precision,
        cascade_fraction=cascade_fraction,
        seed=seed,
        device=device,
        translator=translator,
        translate_to=translate_to,
    )
    recipe.check()
    if records is None and candidate_labels is None:
        raise ClweError("there is nothing to train on. Give a source, or candidate_labels (--candidate-labels A,B).")
    if output is not None:
        check_replaceable(output, "model.json")
        check_output_is_not_input(
            output, [*get_source_paths(records), *get_source_paths(adapt), *get_source_paths(space)]
        )
    if candidate_labels is not None:
        options.setdefault("fills_labels", True)
    stream = as_records([] if records is None else records, task=task, **options)
    kept_records = filter_by_language(assign_languages(stream, space=space), get_candidate_languages(stream))
    if candidate_labels is None:
        examples = collect_labelled_examples(kept_records, [task])[task]
    else:
        examples = list(as_examples(kept_records))
    unlabelled = (
        None if adapt is None else _collect_texts(list(as_examples(assign_languages(as_records(adapt), space=space))))
    )
    groups = [record.group for record, _ in examples]
    texts = _collect_texts(examples)
    if candidate_labels is None:
        true_labels = [record.number(task) if numeric else record.labels[task] for record, _ in examples]
        model = recipe.fit(task, texts, true_labels, groups=groups, unlabelled=unlabelled)
    else:
        labels = [record.labels.get(task) for record, _ in examples]
        model = fit_candidate_labels(
            recipe, task, candidate_labels, texts, labels, groups=groups, unlabelled=unlabelled
        )
        examples = [example for example, label in zip(examples, labels, strict=True) if label not in (None, [])]
    model.manifest.data.sources = [Path(path).name for path in get_source_paths(records)]
    used_examples = (item for item in examples if not (lang := item[0].lang) or model.encoder.supports_language(lang))
    model.manifest.data.records = count_by_language_and_split(used_examples)
    _log_held_out_score(model)
    if output is not None:
        model.save(output)
    return model


def _collect_texts(examples: Sequence[Example]) -> Texts:
    records = [record for record, _ in examples]
    contexts = [context for _, context in examples]
    return Texts([record.own_text for record in records], [record.lang or None for record in records], contexts)


def _log_held_out_score(model: Model) -> None:
    manifest, task = model.manifest, model.manifest.task
    has_rare_label = isinstance(task, SingleLabelTask) and task.thresholds  # it trades accuracy for F1
    metric = "roc_auc" if has_rare_label and manifest.held_out.get("roc_auc") else task.summary_metrics[0]
    if not manifest.held_out:
        log.info("too few texts for a held-out score; run `clwe evaluate` on other texts")
        return
    method = "texts, by cross-validation" if manifest.held_out["method"] == "cross-validation" else "held-out texts"
    score, count = manifest.held_out[metric], manifest.held_out["records"]
    log.info("%s: %s %.3f on %s %s", manifest.architecture, METRIC_TITLES[metric], score, f"{count:,}", method)
