import pytest

from clwe_spacy import Record


@pytest.fixture
def dialogue():
    """Return a function that builds records from DUEL lines, "A: words" one second apart or (line, start, end)."""
    from parsers.options import ReadOptions
    from parsers.transcripts.transcript import transcribe

    def build(*lines):
        records = []
        for number, line in enumerate(lines):
            line, start, end = (line, number, number + 1) if isinstance(line, str) else line
            speaker, raw = line.split(": ", 1)
            meta = {"dialogue": "d", "speaker": speaker, "start": float(start), "end": float(end), "markup": "duel"}
            records.append(Record(transcribe(raw, meta, ReadOptions()), f"u{number}", "de", meta=meta))
        return records

    return build
