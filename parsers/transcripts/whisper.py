"""Loads the JSON output of Whisper, as written by OpenAI's program, WhisperX, whisper.cpp and transformers."""

import math
from collections import Counter
from statistics import median
from typing import Any

from clwe_spacy.core.errors import ClweError
from parsers.files import InputFile
from parsers.tables.json_text import parse_json
from parsers.transcripts.captions import Cue, convert_cues
from parsers.transcripts.tiers import Transcript

_SEGMENT_LIST_KEYS = ("segments", "transcription", "speakers", "chunks")
_MAX_MEDIAN_SEGMENT_SECONDS = 300  # ten times Whisper's window; larger integer durations are milliseconds
_MILLISECONDS_PER_SECOND = 1000
_MAX_LANGUAGE_SAMPLE_SEGMENTS = 100  # enough text for a reliable detection
_MIN_DETECTION_PROBABILITY = 0.8  # to overrule the language that WhisperX writes


def load_whisper(file: InputFile) -> Transcript:
    document = parse_json(file.read_text(), file.path)
    document = document if isinstance(document, dict) else {"segments": document}
    segment_lists = [document[key] for key in _SEGMENT_LIST_KEYS if isinstance(document.get(key), list)]
    if not segment_lists:
        raise ClweError("this JSON has no list of segments. For other JSON, give --input-format jsonl.", file.path)
    cues = []
    for number, segment in enumerate(next(filter(None, segment_lists), []), 1):
        try:
            cues.append(_parse_segment(segment))
        except (AttributeError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            message = f"segment {number} needs a text, a start, and an end that is not before it: {segment!r:.80}"
            raise ClweError(message, file.path) from error
    has_integer_times = all(cue.start.is_integer() and cue.end.is_integer() for cue in cues)
    if cues and has_integer_times and median(cue.end - cue.start for cue in cues) >= _MAX_MEDIAN_SEGMENT_SECONDS:
        cues = [
            Cue(start / _MILLISECONDS_PER_SECOND, end / _MILLISECONDS_PER_SECOND, lines) for start, end, lines in cues
        ]
    language = _find_language(document, cues)
    return convert_cues(cues, (language,) if isinstance(language, str) else ())


def _find_language(document: dict[str, Any], cues: list[Cue]) -> object:
    """Return the language of the text, which is not always the one that `document` states."""
    if isinstance(document.get("params"), dict) and document["params"].get("translate") is True:
        return "en"  # whisper.cpp states the language of the audio
    language = (document["result"] if isinstance(document.get("result"), dict) else document).get("language")
    if language == "en" and "word_segments" in document and cues:  # WhisperX writes "en" if it was given no language
        from clwe_spacy.text.detection import predict_probabilities

        sample = " ".join(text for cue in cues[:_MAX_LANGUAGE_SAMPLE_SEGMENTS] for _, text in cue.lines)
        probabilities = predict_probabilities(" ".join(sample.split()), 1)
        return next((lang for lang, value in probabilities.items() if value >= _MIN_DETECTION_PROBABILITY), language)
    return language


def _parse_segment(segment: dict[str, Any]) -> Cue:
    if "offsets" in segment:
        start, end = (segment["offsets"][key] / _MILLISECONDS_PER_SECOND for key in ("from", "to"))
    else:
        start, end = segment["timestamp"] if "timestamp" in segment else (segment["start"], segment["end"])
    start, end = float(start), float(start if end is None else end)  # a truncated recording has no final end
    if not 0 <= start <= end < math.inf:
        raise ValueError(f"invalid times {start} and {end}")
    return Cue(start, end, [(_find_speaker(segment), segment["text"].strip())])


def _find_speaker(segment: dict[str, Any]) -> str:
    """Return the speaker of `segment`, or else the most frequent speaker of its words, or else ""."""
    if segment.get("speaker") is not None:
        return str(segment["speaker"]).strip()
    counts = Counter(word["speaker"] for word in segment.get("words") or () if word.get("speaker") is not None)
    return str(counts.most_common(1)[0][0]) if counts else ""
