"""`teach`: the server of the review page."""

import secrets
import shlex
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from threading import Thread
from typing import Any, Self

from werkzeug.serving import WSGIRequestHandler, make_server

from clwe_spacy.active_learning.name_proposals import NameProposer
from clwe_spacy.classification.record_vectorizer import Vectorizer
from clwe_spacy.classification.zero_shot.candidates import CandidateLabels, parse_candidate_labels
from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.labelling import label
from clwe_spacy.corpus.languages import assign_languages
from clwe_spacy.corpus.sources import Records, as_records, get_source_paths
from clwe_spacy.records.record import CORRECTION, Record
from clwe_spacy.reports.page import render_page
from clwe_spacy.reviewing.app import make_app
from clwe_spacy.reviewing.items import build_page_data, collect_page_records, compute_item_key
from clwe_spacy.reviewing.label_edits import rename_record_labels
from clwe_spacy.reviewing.label_scheme import LabelScheme, build_label_schemes, parse_label_names
from clwe_spacy.reviewing.label_store import LabelDirectory
from clwe_spacy.reviewing.learner import Learner
from clwe_spacy.reviewing.page import is_raw_dialogue
from clwe_spacy.reviewing.session import Session
from clwe_spacy.vectors.space import Space
from parsers.options import ReadOptions

_LOOPBACK = "127.0.0.1"
_TOKEN_BYTES = 24  # 192 bits
_QUEUE_TIMEOUT_SECONDS = 3.0  # startup waits this long for the first queue, so that the page opens on it
_SHUTDOWN_POLL_SECONDS = 0.1  # how often the server checks for a shutdown request


def teach(
    records: Records,
    folder: PathLike,
    *,
    task: str = "label",
    labels: Sequence[str] = (),
    candidate_labels: CandidateLabels | None = None,
    several: bool = False,
    port: int = 0,
    wait: bool = True,
    encoder: str = "aligned",
    transformer: PathLike | None = None,
    space: Space | PathLike | None = None,
    cache: bool = False,
    **options: Any,
) -> Server:
    """Serve the review page on 127.0.0.1, with a model that is refitted after each decision.

    Args:
        records: Paths, records or a data frame.
        folder: The directory that stores the labelled records, for `train`. An existing one is resumed.
        task: The task to label. It also names a table's label column.
        labels: The first choices, in the order of their number keys. Those in the records follow.
        candidate_labels: Choices as for `Model.from_labels`, after `labels`. Proposals then start with the first text.
        several: Whether a text may get more than one label.
        port: The TCP port, or 0 for any free one.
        wait: Whether to print the address and block until Ctrl-C.
        encoder: `"aligned"` or `"sentence"`.
        transformer: The directory or name of a sentence transformer. It implies `encoder="sentence"`.
        space: The aligned space or its directory. Defaults to the bundled space.
        cache: Whether to store the vectors of 1,000 or more records in the user's cache directory.
        **options: The reading options of `read`, such as `lang`, `text_column` and `label_map`.

    Returns:
        The server: a context manager with `address` and `close()`. It is still running unless `wait` is true.

    >>> with teach("examples/inbox.csv", "labels", labels=["urgent", "calm"], wait=False) as server:
    ...     server.address.startswith("http://127.0.0.1:")
    True
    """
    vectorizer = Vectorizer(encoder, transformer, space, cache)
    stream = assign_languages(as_records(records, task=task, **{"fills_labels": True, **options}), space=space)
    page_records = collect_page_records(stream)
    if task == "humour" and is_raw_dialogue(page_records):
        page_records = list(label(page_records))
    log.debug("encoder %s", vectorizer.identity)  # raises here, not in the background thread, if it cannot be loaded
    label_names, proposer = parse_label_names(labels), None
    if candidate_labels is not None:
        if several:
            raise ClweError("candidate_labels gives each text one label, and cannot be combined with several=True.")
        descriptions = parse_candidate_labels(candidate_labels)
        label_names = list(dict.fromkeys([*label_names, *descriptions]))
        proposer = NameProposer(vectorizer, descriptions, [record.lang for record in page_records])
    with ExitStack() as cleanup:
        directory = LabelDirectory(
            folder, task, get_source_paths(stream), ReadOptions.from_keywords(**options).label_map
        )
        cleanup.callback(directory.close)
        session = Session(page_records, _build_scheme(page_records, directory, task, label_names, several), directory)
        directory.update_settings(labels_argument=label_names)
        server = Server(session, page_records, vectorizer, port, cleanup, proposer)
    if wait:
        with server:
            server.wait()
    return server


def _build_scheme(
    records: Sequence[Record], directory: LabelDirectory, task: str, labels: list[str], is_multi_label: bool
) -> LabelScheme:
    """Return the choices: `labels`, then those of the last run in their order, then any new ones in `records`.

    If `labels` is unchanged since the last run, that run's choices replace it, so edits on the page persist.
    """
    keys = {compute_item_key(record) for record in records}
    saved_records = [  # a copy of a source label is about to be replaced, and may name a label that is gone
        record
        for record in directory.saved_records
        if record.rules.get(task) == CORRECTION or compute_item_key(record) not in keys
    ]
    settings = directory.settings
    all_records = [*(rename_record_labels(record, task, settings.source_renames) for record in records), *saved_records]
    first_names = settings.choices
    if labels and labels != settings.labels_argument:  # then an earlier choice that no record has is dropped
        [scheme] = build_label_schemes(all_records, task, labels, is_multi_label)
        first_names = [*labels, *(name for name in first_names if scheme.normalize_name(name) in scheme.labels)]
    [scheme] = build_label_schemes(all_records, task, first_names, is_multi_label)
    if len(scheme.labels) < scheme.min_label_count:
        raise ClweError(
            f"the task {task!r} needs at least {scheme.min_label_count} labels, got {scheme.labels}. "
            "Set labels (--labels one,other)."
        )
    return scheme


class _SilentRequestHandler(WSGIRequestHandler):
    """Logs no requests: the page polls twice a second, and each URL contains the token."""

    def log_request(self, *_: Any, **__: Any) -> None:
        return None


class _ServedPage:
    """The HTML of the page, cached until a label edit changes it."""

    def __init__(self, session: Session, records: Sequence[Record], space: Space, token: str) -> None:
        self._session, self._records, self._space, self._token = session, records, space, token
        self._cache: tuple[LabelScheme, bytes] | None = None
        self.recordings: list[Path] = []  # by the index in their URL

    def _register_recording(self, path: Path) -> str:
        self.recordings.append(path)
        return f"recordings/{len(self.recordings) - 1}?token={self._token}"

    def render(self) -> bytes:
        state, task = self._session.state, self._session.task
        if not self._cache or self._cache[0] is not state.scheme:
            records = [rename_record_labels(record, task, state.source_renames) for record in self._records]
            data = build_page_data(records, [state.scheme], self._register_recording)
            data["glossLanguages"] = self._space.languages
            html = render_page("review/served.html", title=task, directory=self._session.directory.path, data=data)
            self._cache = state.scheme, html
        return self._cache[1]


class Server:
    """A running `teach` server, at `address`. `close` runs the callbacks that it takes over from `cleanup`."""

    def __init__(
        self,
        session: Session,
        page_records: Sequence[Record],
        vectorizer: Vectorizer,
        port: int,
        cleanup: ExitStack,
        proposer: NameProposer | None = None,
    ) -> None:
        self._session = session
        try:
            listener = cleanup.enter_context(socket.create_server((_LOOPBACK, port)))
        except (OSError, OverflowError) as error:
            raise ClweError(f"cannot listen on port {port} ({error}). Choose another, or leave --port out.") from error
        port, token = listener.getsockname()[1], secrets.token_urlsafe(_TOKEN_BYTES)
        self.address = f"http://{_LOOPBACK}:{port}/?token={token}"
        learner = Learner(session, vectorizer, proposer)
        cleanup.callback(learner.stop)
        page = _ServedPage(session, page_records, vectorizer.text_encoder.lookup.space, token)
        page.render()
        learner.queue_ready.wait(_QUEUE_TIMEOUT_SECONDS)
        app = make_app(session, learner, page.render, page.recordings, token, port)
        http_server = make_server(
            _LOOPBACK, port, app, threaded=True, request_handler=_SilentRequestHandler, fd=listener.fileno()
        )
        self._thread = Thread(
            target=http_server.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), name="clwe-teach", daemon=True
        )
        self._thread.start()
        cleanup.callback(self._thread.join)
        cleanup.callback(http_server.shutdown)
        self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> None:
        """Print the address, and serve until Ctrl-C."""
        try:
            print(self.address, flush=True)  # noqa: T201 (the address has the token)
            log.info("Open this address in a browser. Each decision is saved at once; Ctrl-C stops.")
            while self._thread.is_alive():
                self._thread.join(1)  # on Windows, an endless wait would not be interrupted
        except KeyboardInterrupt:
            labels, task = self._session.get_training_labels(), self._session.task
            count = len(labels.from_source) + len(labels.decided)
            command = shlex.join(["clwe", "train", str(self._session.directory.path), "--task", task, "-o", "model"])
            log.info("\n%s. Train on them with: %s", format_count(count, "record[s] [is|are] labelled"), command)

    def close(self) -> None:
        """Stop the server and unlock its directory."""
        self._cleanup.close()
