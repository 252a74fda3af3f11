"""The HTTP routes of `teach`, and their access control."""

import secrets
from collections.abc import Callable
from dataclasses import asdict
from http.client import HTTP_PORT
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException

from clwe_spacy.core.errors import ClweError
from clwe_spacy.reviewing.label_edits import LabelEdit
from clwe_spacy.reviewing.learner import Learner
from clwe_spacy.reviewing.session import Session
from clwe_spacy.reviewing.tabs import TabRegistry

MAX_REQUEST_BYTES = 2**20  # a request holds a few decisions, or one query

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data:; connect-src 'self'; media-src 'self'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _install_access_control(app: Flask, token: str, port: int) -> None:
    """Require `token` and a loopback Host and Origin, since a page of any site can send requests to `port`."""
    port_suffixes = (f":{port}", "") if port == HTTP_PORT else (f":{port}",)  # browsers omit the default port
    hosts = [name + suffix for name in ("127.0.0.1", "localhost") for suffix in port_suffixes]

    @app.before_request
    def authenticate_request() -> None:
        host = request.headers.get("Host")
        if host not in hosts or request.headers.get("Origin") not in (None, f"http://{host}"):
            abort(403, "This server answers only its own page, at the address that clwe teach printed.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the whole address that clwe teach printed, with its token. It is new at each start.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response


def _install_error_handlers(app: Flask) -> None:
    """Send errors as plain text, which the page shows."""

    @app.errorhandler(HTTPException)
    def handle_http_error(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(ClweError)
    def handle_input_error(error: ClweError) -> Response:
        return Response(str(error), 400, mimetype="text/plain")

    @app.errorhandler(OSError)
    def handle_write_error(error: OSError) -> Response:
        return Response(f"{error.filename}: {error.strerror}.", 500, mimetype="text/plain")


def _get_field(name: str, expected_type: Any) -> Any:
    try:
        body = request.get_json()
    except RecursionError:
        body = None
    if not isinstance(body, dict) or not isinstance(body.get(name), expected_type):
        raise ClweError(f"the request's field {name!r} is missing or has the wrong type.")
    return body.get(name)


def _get_item_key(session: Session, expected_type: Any) -> Any:
    key = _get_field("key", expected_type)
    if key is not None and key not in session.rows:
        abort(404, "There is no such record.")
    return key


def make_app(
    session: Session, learner: Learner, render_page: Callable[[], bytes], recordings: list[Path], token: str, port: int
) -> Flask:
    """Return the application for `session`. The only files that it serves are `recordings`, by index."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    _install_access_control(app, token, port)
    _install_error_handlers(app)
    tabs = TabRegistry()

    @app.get("/")
    def show_page() -> Response:
        return Response(render_page(), mimetype="text/html")

    @app.post("/decisions")
    def exchange_decisions() -> dict[str, Any]:
        since, entries = _get_field("since", int), _get_field("decisions", list)
        if entries:
            session.apply_decisions(entries)
            learner.request_refit()
        tab_id, reserved_keys = _get_field("tab", str | None), _get_field("reserved", list | None)
        tab_state = tabs.update(tab_id, reserved_keys or ()) if tab_id else None
        return session.get_changes_since(since) | {"model": learner.status.version, "tabs": tab_state}

    @app.post("/labels")
    def edit_labels() -> dict[str, Any]:
        edit = LabelEdit(_get_field("old_name", str | None), _get_field("new_name", str | None))
        session.edit_labels(edit, _get_field("stamp", str))
        learner.request_refit()
        return {}

    @app.post("/labels/undo")
    def undo_label_edit() -> dict[str, Any]:
        session.undo_label_edit(_get_field("stamp", str))
        learner.request_refit()
        return {}

    @app.post("/languages")
    def set_languages() -> dict[str, Any]:
        session.directory.update_settings(languages=list(map(str, _get_field("languages", list))))
        learner.request_refit()
        return {}

    @app.get("/model")
    def get_model_status() -> dict[str, Any]:
        return asdict(learner.status)

    @app.get("/scores")
    def send_scores() -> Response:
        return Response(learner.percentages, mimetype="application/octet-stream")

    @app.post("/search")
    def search_records() -> dict[str, Any]:
        return {"keys": learner.search(_get_field("text", str | None), _get_item_key(session, str | None))}

    @app.post("/explanation")
    def explain_record() -> dict[str, Any]:
        language, label_names = _get_field("language", str | None), _get_field("labels", list)
        return learner.explain_record(_get_item_key(session, str), language, label_names)

    @app.get("/recordings/<int:index>")
    def send_recording(index: int) -> Response:
        if index >= len(recordings) or not recordings[index].is_file():
            abort(404, "There is no such recording.")
        return send_file(recordings[index], conditional=True)

    return app
