import shutil
import wave
from pathlib import Path

import pytest
from browsers import ReviewTab, isolate_test, launch_chromium
from teach_client import SUBJECT_OPTIONS, TeachClient

from clwe_spacy import review, teach


@pytest.fixture(scope="module")
def browser():
    with launch_chromium(viewport={"width": 900, "height": 700}) as browser:
        yield browser


@pytest.fixture
def open_tab(browser):
    """Open a file or a URL. All tabs of a test share one browser profile, which starts empty."""
    with isolate_test(browser, allow_loopback=True):
        yield lambda address: ReviewTab(browser, address)


@pytest.fixture
def open_review(open_tab, tmp_path):
    """Write the review page of `records` and open it."""

    def write_and_open(records, name="page.html", **options):
        review(records, tmp_path / name, **options)
        return open_tab(tmp_path / name)

    return write_and_open


@pytest.fixture
def start_server(examples, tmp_path):
    """Start `teach` on `tmp_path / "labels"`. Each call stops the previous server."""
    servers = []

    def restart(records=examples / "inbox.csv", **options):
        while servers:
            servers.pop().close()
        servers.append(teach(records, tmp_path / "labels", wait=False, **SUBJECT_OPTIONS | options))
        return servers[0]

    yield restart
    while servers:
        servers.pop().close()


@pytest.fixture
def connect(start_server):
    """Like `start_server`, but return a `TeachClient`."""
    return lambda *args, **options: TeachClient(start_server(*args, **options).address)


@pytest.fixture(scope="session")
def stored_directory():
    """Files written by release 0.2.0; see its README."""
    return Path(__file__).with_name("stored")


@pytest.fixture
def recorded_transcript(examples, tmp_path):
    """A transcript with twenty seconds of silence beside it."""
    (tmp_path / "talks").mkdir()
    source = shutil.copy(examples / "duel" / "de" / "wg.TextGrid", tmp_path / "talks" / "wg #1.TextGrid")
    with wave.open(str(source.with_suffix(".wav")), "wb") as audio:
        audio.setparams((1, 2, 8000, 0, "NONE", ""))
        audio.writeframes(bytes(16_000 * 20))
    return source
