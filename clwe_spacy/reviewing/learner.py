"""The model of the served page. It is refitted in a background thread, so that no request waits for it."""

from dataclasses import dataclass, field, replace
from threading import Event, Lock, Thread
from typing import Any

import numpy as np

from clwe_spacy.active_learning.known_labels import infer_task
from clwe_spacy.active_learning.learning_curve import Estimate, LearningCurve, estimate_accuracy
from clwe_spacy.active_learning.name_proposals import NameProposer, blend_probabilities
from clwe_spacy.active_learning.pool import Pool
from clwe_spacy.active_learning.pool_head import PoolHead
from clwe_spacy.active_learning.selection import Selector, compute_priorities
from clwe_spacy.analysis.neighbours import NeighbourIndex, encode_query
from clwe_spacy.classification.record_vectorizer import FEATURES, MEANINGS, Vectorizer, describe_unreadable_texts
from clwe_spacy.classification.tasks.categorical import build_indicator_matrix
from clwe_spacy.core.errors import ClweError, log
from clwe_spacy.core.formatting import format_list
from clwe_spacy.records.record import Label
from clwe_spacy.reviewing.explanation import MAX_WORDS, find_gloss_spans, find_key_words, gloss_words
from clwe_spacy.reviewing.session import Session, TrainingLabels

_QUEUE_LENGTH = 40  # enough for a user who skips some records, or is faster than the refit
_MAX_CONVERGED_FRACTION = 0.03  # of the proposals; if recent labels change fewer, more labels will add little
_MIN_RECENT_LABELS = 20  # fewer may change no proposal by chance
_MAX_SEARCH_RESULTS = 200
_MAX_LISTED_LABELS = 3  # in the advice, which shares the screen with the records


@dataclass(frozen=True)
class ModelStatus:
    """What the page shows of the model. `version` increases with each update."""

    version: int = 1
    labels: list[Any] = field(default_factory=list)  # the columns of `Learner.percentages`
    languages: list[str] = field(default_factory=list)  # those that `queue` prefers
    queue: list[str] = field(default_factory=list)  # item keys
    curve: list[tuple[int, float]] = field(default_factory=list)
    interval: tuple[float, float] | None = None  # of the curve's last point
    accepted_count: int = 0  # accepted proposals, which the curve excludes
    accuracy_with_accepted: float | None = None  # the estimate if all of them are correct
    advice: str = "Encoding the texts. You can start labelling."


class Learner:
    """Fits a `PoolHead` to the labels of `session`, and publishes its proposals and the queue of records to label."""

    def __init__(self, session: Session, vectorizer: Vectorizer, proposer: NameProposer | None = None) -> None:
        self.session, self.vectorizer, self._proposer = session, vectorizer, proposer
        self.status = ModelStatus()
        self.percentages = b""  # records x labels: each label's probability, as one byte
        self.queue_ready = Event()  # also set if learning has failed
        self._head: PoolHead | None = None
        self._neighbours: NeighbourIndex | None = None
        self._encoder_lock = Lock()
        self._curve_cache: dict[int, Estimate | None] = {}
        self._refit_requested, self._is_stopped = Event(), False
        Thread(target=self._run, name="clwe-learner", daemon=True).start()

    def request_refit(self) -> None:
        """Schedule a refit. Any number of calls during a refit cause one more."""
        self._refit_requested.set()

    def stop(self) -> None:
        self._is_stopped = True
        self.request_refit()

    def _publish(self, **changes: Any) -> None:
        self.status = replace(self.status, version=self.status.version + 1, **changes)
        self.queue_ready.set()

    def _run(self) -> None:
        try:
            self._encode_pool()
            while not self._is_stopped:
                self._refit_requested.clear()
                self._refit()
                self._refit_requested.wait()
        except Exception as error:  # labelling continues without a model
            log.error("error: the model has stopped learning: %s", error, exc_info=not isinstance(error, ClweError))
            self._publish(advice=f"The model has stopped learning: {error} Your decisions are still saved.")

    def _encode_pool(self) -> None:
        records = self.session.records
        vectors = self.vectorizer.load_or_encode(records, FEATURES, MEANINGS)
        self._pool = Pool.from_vectors(records, vectors[FEATURES])
        self._selector = Selector(self._pool.features)
        self._languages = np.array([record.lang or "" for record in records])
        self._neighbours = NeighbourIndex.from_vectors(vectors[MEANINGS], [record.lang for record in records])
        if languages := [records[row].lang for row in np.flatnonzero(~self._pool.readable)]:
            log.warning("warning: %s Such texts get no proposal, and come last.", describe_unreadable_texts(languages))

    def _refit(self) -> None:
        pool, training_labels = self._pool, self.session.get_training_labels()
        # A source is often sorted by label, and the curve's first points need every label.
        source_rows = np.random.default_rng(0).permutation(list(training_labels.from_source)).tolist()
        rows = np.array([row for row in (*source_rows, *training_labels.decided) if pool.readable[row]], dtype=np.intp)
        labels_by_row = training_labels.from_source | training_labels.decided
        labels = [labels_by_row[row] for row in rows.tolist()]

        names = training_labels.scheme.get_names()
        probabilities, priorities, head = np.zeros((len(pool.groups), len(names))), None, None
        if task := infer_task(self.session.task, labels):
            head = PoolHead.fit(task, pool.features[rows], task.encode_targets(labels), pool.groups[rows])
            outputs = head.predict_targets(pool.features)
            priorities = compute_priorities(task, outputs)
            outputs[rows] = task.apply_inverse_link(head.held_out_logits)  # for the filter "model disagrees"
            probabilities[:, [names.index(name) for name in task.labels]] = outputs
        if self._proposer and not training_labels.scheme.is_multi_label:
            with self._encoder_lock:
                name_features = self._proposer.encode_names(names)
            probabilities = blend_probabilities(
                pool, name_features, rows, build_indicator_matrix(labels, names), probabilities
            )
        is_proposed = (probabilities > 0) & pool.readable[:, None]
        percentages = (np.rint(100 * probabilities).clip(min=1) * is_proposed).astype(np.uint8)
        languages = self.session.directory.settings.languages
        queue = self._select_queue(rows, priorities, languages)
        self._head, self.percentages = head, percentages.tobytes()
        self._publish(labels=training_labels.scheme.labels, languages=languages, queue=queue)
        self._publish_curve(training_labels, rows, labels)

    def _select_queue(
        self, labelled_rows: np.ndarray, priorities: np.ndarray | None, languages: list[str]
    ) -> list[str]:
        """Return the item keys to label next. Other languages follow once those in `languages` are exhausted."""
        pool = self._pool
        candidate_mask = pool.compute_candidate_mask(np.isin(np.arange(len(pool.groups)), labelled_rows))
        candidate_mask &= pool.readable
        candidate_mask[self.session.merged_rows] = False
        preferred_mask = np.isin(self._languages, languages)
        rows: list[int] = []
        for mask in (candidate_mask & preferred_mask, candidate_mask & ~preferred_mask):
            if mask.any() and len(rows) < _QUEUE_LENGTH:
                rows += self._selector.select_rows(_QUEUE_LENGTH - len(rows), mask, labelled_rows, priorities)
        return [self.session.keys[row] for row in rows]

    def _publish_curve(self, training_labels: TrainingLabels, rows: np.ndarray, labels: list[Label]) -> None:
        """Publish the curve without accepted proposals: the model agrees with those even where it is wrong."""
        pool, head = self._pool, self._head
        indices = np.flatnonzero(~np.isin(rows, list(training_labels.accepted_proposal_rows)))
        curve = LearningCurve.from_labels(pool, rows[indices], [labels[index] for index in indices], self._curve_cache)
        accepted_count = len(rows) - len(indices)
        if not pool.readable.any():
            advice = "No text has known words, so the model cannot learn. Start again with --encoder sentence."
        elif head is None and self._proposer:
            advice = "The proposals come from the labels' names, and improve with each label."
        elif head is None:
            advice = "Proposals start when two different labels have been given."
        else:
            unused_names = [name for name in training_labels.scheme.get_names() if name not in head.task.labels]
            advice = _format_advice(curve, unused_names)
        self._publish(
            curve=curve.points,
            interval=curve.compute_interval() if curve.points else None,
            accepted_count=accepted_count,
            accuracy_with_accepted=estimate_accuracy(pool, head).accuracy if head and accepted_count else None,
            advice=advice,
        )

    def search(self, text: str | None, key: str | None) -> list[str]:
        """Return the keys of the records nearest to the record with this `key`, or else to `text`."""
        if self._neighbours is None:
            raise ClweError("The texts are still being encoded. Search by meaning in a moment.")
        if key is None:
            with self._encoder_lock:
                query = self._neighbours.subtract_language_mean(*encode_query(self.vectorizer, text or "", None))
        else:
            query = self._neighbours.vectors[self.session.rows[key]]
        if not query.any():
            raise ClweError("This text has no known words, so nothing like it can be found.")
        return [self.session.keys[row] for row in self._neighbours.find_nearest(query, _MAX_SEARCH_RESULTS)[0]]

    def explain_record(self, key: str, language: str | None, label_names: list[Any]) -> dict[str, Any]:
        """Return the first `words` of the record with this `key`, their `glosses` in `language`, and the indices of
        the `key_words` that most support `label_names`."""
        record, head = self.session.records[self.session.rows[key]], self._head
        space, text = self.vectorizer.text_encoder.lookup.space, record.own_text
        with self._encoder_lock:
            spans = find_gloss_spans(space, text, record.lang)
        if is_truncated := len(spans) > MAX_WORDS:
            text, spans = text[: spans[MAX_WORDS][0]], spans[:MAX_WORDS]
        words, key_words = [text[start:end] for start, end in spans], []
        with self._encoder_lock:
            if head and (columns := [index for index, name in enumerate(head.task.labels) if name in label_names]):

                def compute_logits(texts: list[str]) -> np.ndarray:
                    vectors = self.vectorizer.encode_texts(texts, [record.lang] * len(texts), FEATURES)[FEATURES]
                    return head.compute_logits(self._pool.projection.transform(vectors))[:, columns].sum(axis=1)

                key_words = find_key_words(text, spans, compute_logits)
            glosses = gloss_words(space, words, record.lang, language)
        return {"words": words, "glosses": glosses, "key_words": key_words, "is_truncated": is_truncated}


def _format_advice(curve: LearningCurve, unused_names: list[str]) -> str:
    sentences = []
    if listed_names := format_list(unused_names, _MAX_LISTED_LABELS):
        sentences.append(f"No example yet of: {listed_names}. Search by meaning to find one.")
    if (fraction := curve.changed_fraction) is not None:
        sentences.append(f"The last {curve.recent_count:,} labels changed {fraction:.0%} of the proposals.")
        if fraction < _MAX_CONVERGED_FRACTION and curve.recent_count >= _MIN_RECENT_LABELS and not unused_names:
            sentences.append("The model has converged; more labels will add little.")
    return " ".join(sentences)
