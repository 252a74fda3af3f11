import os

import numpy as np
import pytest

from clwe_spacy import ClweError, ClweWarning, Record, read, search
from clwe_spacy.classification.record_vectorizer import Vectorizer
from clwe_spacy.storage import cache

LOGIN_MESSAGE_IDS = {"m02", "m06", "m09", "m12", "m15", "m18", "m21", "m24"}  # the sample messages about logging in


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    """Redirect the cache to a temporary directory, and enable it for small files."""
    monkeypatch.setattr(cache, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(cache, "MIN_RECORDS", 10)
    return tmp_path / "cache"


@pytest.fixture
def inbox(examples, tmp_path):
    (tmp_path / "mail").mkdir()
    (tmp_path / "mail" / "inbox.csv").write_bytes((examples / "inbox.csv").read_bytes())
    return tmp_path / "mail" / "inbox.csv"


@pytest.fixture
def encoded_counts(monkeypatch):
    """The number of records in each call of `Vectorizer.encode_records`."""
    counts, encode = [], Vectorizer.encode_records

    def count_and_encode(self, records, *kinds, **options):
        counts.append(len(records))
        return encode(self, records, *kinds, **options)

    monkeypatch.setattr(Vectorizer, "encode_records", count_and_encode)
    return counts


def get_ids(records):
    return [record.id for record in records]


def test_text_and_record_queries_match_across_languages(clwe, inbox):
    matches = search("I forgot my password", inbox, k=4)
    assert {"m02", "m06"} < set(get_ids(matches)) < LOGIN_MESSAGE_IDS
    record = list(read(inbox))[1]
    similar_ids = get_ids(search("m02", inbox, k=4, by_id=True))
    assert similar_ids == get_ids(search(record, inbox, k=4)) and "m06" in similar_ids and "m02" not in similar_ids
    lines = clwe("search", "Rechnung", inbox, "-k", 3).out.splitlines()
    assert len(lines) == 3 and {"m11", "m23"} < {line.split()[2] for line in lines}


def test_search_returns_frame_for_frame(inbox):
    import pandas as pd

    frame = pd.read_csv(inbox, index_col="id")
    for _ in range(2):
        matches = search("I forgot my password", frame, k=3)
        assert set(matches.index) < LOGIN_MESSAGE_IDS and matches["similarity"].is_monotonic_decreasing


def test_search_caches_nothing_by_default(clwe, inbox, cache_directory):
    search("late parcel", inbox)
    assert clwe("search", "late parcel", inbox).code == 0
    assert not cache_directory.exists()


def test_cached_search_gives_same_output_without_encoding(clwe, inbox, encoded_counts, tmp_path):
    for name, option in (("first.csv", "--cache"), ("second.csv", "--cache"), ("uncached.csv", "--no-cache")):
        assert clwe("search", "late parcel", inbox, "-o", tmp_path / name, option).code == 0
    assert encoded_counts == [24, 24] and len({path.read_bytes() for path in tmp_path.glob("*.csv")}) == 1


def test_cache_holds_only_vectors(inbox, cache_directory):
    search("late parcel", inbox, cache=True)
    [path] = [path for path in cache_directory.rglob("*") if path.is_file()]
    assert (np.load(path).dtype, len(np.load(path))) == (np.float32, 24)


def test_edited_text_is_encoded_again(inbox, encoded_counts):
    search("late parcel", inbox, cache=True)
    inbox.write_bytes(inbox.read_bytes().replace(b"Passwort", b"Kennwort"))
    search("late parcel", inbox, cache=True)
    assert encoded_counts == [24, 24]


def test_other_installation_does_not_reuse_entry(inbox, encoded_counts, monkeypatch):
    search("late parcel", inbox, cache=True)
    monkeypatch.setattr(cache, "compute_installation_fingerprint", lambda: "another")
    search("late parcel", inbox, cache=True)
    assert encoded_counts == [24, 24]


def test_damaged_entry_is_rebuilt(inbox, cache_directory):
    expected = search("late parcel", inbox, cache=True)
    [path] = cache_directory.rglob("*.npy")
    path.write_bytes(path.read_bytes()[:999])
    assert search("late parcel", inbox, cache=True) == expected == search("late parcel", inbox, cache=True)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_cache_uses_only_a_private_directory(inbox, cache_directory):
    cache_directory.mkdir(mode=0o755)
    search("late parcel", inbox, cache=True)
    cache_directory.rmdir()  # fails unless it is empty
    search("late parcel", inbox, cache=True)
    assert cache_directory.stat().st_mode & 0o777 == 0o700


def test_expired_entry_is_removed_by_uncached_search(inbox, cache_directory):
    search("late parcel", inbox, cache=True)
    [entry] = cache_directory.iterdir()
    os.utime(entry, (0, 0))
    search("late parcel", inbox)
    assert not entry.exists()


def test_search_removes_legacy_entries_and_no_other_files(inbox, cache_directory):
    legacy_files = [f"{'a' * 32}-{'b' * 32}/lines.npy", ".k3x_9abc/vectors.npy"]
    other_files = ["notes/lines.npy", ".settings/editor.json", "notes.txt"]
    for name in legacy_files + other_files:
        (path := cache_directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("content")
        os.utime(path.parent, (0, 0))
    search("late parcel", inbox)
    assert [name for name in legacy_files + other_files if (cache_directory / name).exists()] == other_files


@pytest.mark.slow
def test_unsupported_language_requires_sentence_encoder(inbox, tmp_path):
    from tiny_transformers import save_encoder

    estonian = Record("Minu tellimus ei ole ikka veel kohale jõudnud, millal see tuleb?", "et", "et")
    records = [*read(inbox), estonian]
    with pytest.warns(ClweWarning, match="not searched"):
        assert len(search("late parcel", records, k=99)) == 24
    with pytest.raises(ClweError, match="--query-lang"):
        search(estonian.text, records)
    save_encoder(tmp_path / "encoder")
    [match] = search(estonian.text, records, k=1, transformer=tmp_path / "encoder")
    assert match.id == "et" and match.meta["similarity"] == pytest.approx(1, abs=1e-3)


def test_unknown_id_error_names_the_id(inbox):
    with pytest.raises(ClweError, match="no record has the id 'm99'"):
        search("m99", inbox, by_id=True)


def test_output_preserves_columns_and_adds_similarity(clwe, inbox, tmp_path):
    lines = ["Ticket;Message;Amount", *(f"{row:04};{record.text};1,5" for row, record in enumerate(read(inbox)))]
    inbox.write_text("\n".join(lines), encoding="utf-8")
    column_options = "--text-column", "Message", "--id-column", "Ticket"
    for name in ("fresh.csv", "cached.csv"):
        assert (
            clwe(
                "search", "I forgot my password", inbox, *column_options, "--cache", "-k", 3, "-o", tmp_path / name
            ).code
            == 0
        )
        header, *rows = (tmp_path / name).read_text(encoding="utf-8-sig").splitlines()
        assert header == "Ticket;Message;Amount;lang;lang_detected;similarity"
        assert len(rows) == 3 and {row.rsplit(";", 3)[0] for row in rows} < set(lines)
