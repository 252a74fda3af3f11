import json
import random
import shutil
import warnings

import pytest

from clwe_spacy import ClweError, ClweWarning, label, read, read_textgrid, read_tiers, write
from parsers.transcripts.trigraphs import TRIGRAPH_CHARACTERS

CHAT = """@UTF8
@Begin
@Languages:\tfra, eng
*MOT:\t<the the> [/] the &-um dog(gie) wanna [: wants to] pay
\trent@s:eng ? \x15500_2400\x15
%mor:\tdet|the
*CHI:\t<no: way> [=! laughing] xxx (.) &=coughs ! \x152300_3100\x15
*MOT:\t0 [=! giggles] . \x153100_4000\x15
*CHI:\t&{l=laughs ice+cream &}l=laughs +... \x154000_5000\x15
@End
"""
VTT = """WEBVTT
Language: de

NOTE kein Text
und mehr

first
00:01.000 --> 00:03.000 align:start
<v.loud Anna Maria>Tom &amp; <i>ich</i></v>
<v Tom>[lacht] Nie</v>

NOTE 1984

01:00:04.5 --> 01:00:05.000
1984

01:00:05.000 --> 01:00:06.000
(Gelächter)
"""
SEGMENTS = [{"start": 0.0, "end": 2.4, "text": " The cat signed."}, {"start": 2.7, "end": 3.5, "text": " Ha ha ha!"}]


@pytest.fixture
def write_transcript(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
        return tmp_path / name

    return save


def summarize_utterances(records):
    return [(record.speaker, record.start, record.end, record.text, record.laughter) for record in records]


def list_humorous_texts(records):
    return [record.own_text for record in records if record.labels["humour"] == "humorous"]


@pytest.mark.parametrize(
    ("name", "speakers", "text"),
    [
        ("talk.eaf", ("A", "B"), "the cat signed the lease"),
        ("talk.cha", ("AAA", "BBB"), "the cat signed the lease"),
        ("subtitles.srt", ("speaker", "audience"), "The cat signed the lease."),
    ],
)
@pytest.mark.parametrize("suffix", [".eaf", ".TextGrid"])
def test_formats_are_read_without_options_and_written_as_tiers(cases, tmp_path, name, speakers, text, suffix):
    source, out = cases / "talk" / name, tmp_path / f"out{suffix}"
    assert summarize_utterances(read(source)) == [(speakers[0], 0, 2.4, text, False), (speakers[1], 2.7, 3.5, "", True)]
    write(label(source), out)
    assert summarize_utterances(read(out)) == summarize_utterances(read(source)) and list_humorous_texts(
        label(out)
    ) == [text]


def test_chat_markup_is_parsed(write_transcript):
    path = write_transcript("talk.cha", CHAT)
    records = list(read(path))
    assert summarize_utterances(records) == [
        ("MOT", 0.5, 2.4, "the the the um dog wanna pay rent?", False),
        ("CHI", 2.3, 3.1, "no way!", True),
        ("MOT", 3.1, 4, "", True),
        ("CHI", 4, 5, "ice cream", True),
    ]
    assert records[1].spans[0] == [0, 7, "laughed-speech"] and records[0].lang == "fr"
    fluent = next(read(path, text="fluent", lang="en"))
    assert (fluent.text, fluent.lang) == ("the doggie wants to pay rent?", "en")


def test_chat_without_times_keeps_order(write_transcript):
    path = write_transcript("talk.cha", "*B:\tfirst .\n*A:\ta joke .\n*B:\t&=laughs .\n*A:\tlast .\n")
    assert [(record.text, record.start) for record in read(path)] == [
        (t, None) for t in ("first", "a joke", "", "last")
    ]
    assert list_humorous_texts(label(path)) == list_humorous_texts(label(path, "elicited")) == ["a joke"]


def test_webvtt_reads_voices_comments_and_language(write_transcript):
    records = list(read(write_transcript("talk.vtt", VTT)))
    assert summarize_utterances(records) == [
        ("Anna Maria", 1, 1.9, "Tom & ich", False),
        ("Tom", 1.9, 3, "Nie", True),
        ("Tom", 3604.5, 3605, "1984", False),
        ("audience", 3605, 3606, "", True),
    ]
    assert records[0].lang == "de"


def build_srt(*texts):
    return "\n".join(
        f"{n}\n00:00:{2 * n:02},000 --> 00:00:{2 * n + 2:02},000\n{text}\n" for n, text in enumerate(texts, 1)
    )


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["ANN: Hi.\nBOB (laughing): No.", "Never."], [("ANN", "Hi."), ("BOB", "No."), ("BOB", "Never.")]),
        (["[SPEAKER_00]: Hi.", "[SPEAKER_01]: No."], [("SPEAKER_00", "Hi."), ("SPEAKER_01", "No.")]),
        (["Ann Lee: Hi.", "Bob: No."], [("Ann Lee", "Hi."), ("Bob", "No.")]),
        (["Remember: no cats.", "{\\an8}Fine."], [("speaker", "Remember: no cats."), ("speaker", "Fine.")]),
        (["- Hi.\n- HE LAUGHS", "-5 degrees"], [("speaker", "Hi."), ("audience", ""), ("speaker", "-5 degrees")]),
    ],
)
def test_subtitle_speakers_are_found(write_transcript, texts, expected):
    assert [
        (record.speaker, record.text) for record in read(write_transcript("talk.srt", build_srt(*texts)))
    ] == expected


@pytest.mark.parametrize("rules", ["thesis", "timed", "elicited"])
def test_unnamed_subtitle_laugh_is_audience(write_transcript, rules):
    path = write_transcript(
        "talk.srt", build_srt("One. (Laughter)", "Two.", "Three.", "[laughter] Four.", "Five.", "LAUGHTER")
    )
    records = list(label(path, rules))
    assert list_humorous_texts(records) == ["One.", "Three.", "Five."] and len(records) == 5
    assert {record.cause["speaker"] for record in records if record.cause} == {"audience"}
    assert not any(record.own_laughter for record in records)


def test_roll_up_captions_are_deduplicated(write_transcript):
    cues = [" \none<00:00:02.500><c> two</c>", "one two\n ", "one two\nthree<00:00:06.500><c> four</c>"]
    assert [r.text for r in read(write_transcript("talk.vtt", "WEBVTT\n\n" + build_srt(*cues)))] == [
        "one two",
        "three four",
    ]


def convert_to_offsets(segment):
    return {"from": round(segment["start"] * 1000), "to": round(segment["end"] * 1000)}


@pytest.mark.parametrize(
    "form",
    [
        {"text": "The cat signed. Ha ha ha!", "segments": SEGMENTS, "language": "english"},
        {"text": 'A "long" hour. ' * 6000, "segments": SEGMENTS, "language": "en"},
        {
            "language": "en",
            "segments": [
                s | {"start": convert_to_offsets(s)["from"], "end": convert_to_offsets(s)["to"]} for s in SEGMENTS
            ],
        },
        {
            "result": {"language": "en"},
            "transcription": [{"timestamps": {}, "offsets": convert_to_offsets(s)} | s for s in SEGMENTS],
        },
        {"language": "en", "chunks": [{"timestamp": [s["start"], s["end"]], "text": s["text"]} for s in SEGMENTS]},
    ],
)
def test_whisper_variants_are_read(write_transcript, form):
    records = list(read(write_transcript("talk.json", form)))
    assert summarize_utterances(records) == [
        ("speaker", 0, 2.4, "The cat signed.", False),
        ("audience", 2.7, 3.5, "", True),
    ]
    assert records[0].lang == "en"


def test_whisperx_speakers_are_read(write_transcript, cases):
    segments = [SEGMENTS[0] | {"speaker": "S0"}, SEGMENTS[1] | {"words": [{"score": float("nan")}, {"speaker": "S1"}]}]
    assert [record.speaker for record in read(write_transcript("talk.json", {"segments": segments}))] == ["S0", "S1"]
    assert summarize_utterances(read(cases / "talk/speech-segments.json"))[1] == ("S1", 2.2, 3, "Really?", False)


def test_recogniser_directory_is_read_once(write_transcript, tmp_path):
    write_transcript("talk.json", {"segments": SEGMENTS})
    write_transcript("talk.srt", build_srt("The cat signed.", "Ha ha ha!"))
    write_transcript("talk.txt", "The cat signed.\nHa ha ha!")
    assert [record.end for record in read(tmp_path)] == [2.4, 3.5]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.srt", build_srt("a", "b").replace("00:00:06,000", "six"), "line 6: expected times"),
        ("a.srt", build_srt("a", "b").replace("04,000 --> ", "04,000 "), "line 6: expected times"),
        ("a.srt", build_srt("a").replace("04,000", "01,000"), "line 2: this cue ends before"),
        ("a.vtt", "just text", "no subtitles"),
        ("a.cha", "@Begin\nMOT: hello .", "line 2: a line of CHAT begins"),
        ("a.json", '{"segments": [{"start": 1, "text": "a"}]}', "segment 1 needs"),
        ("a.json", '{"segments": [{"start": 1, ', "not valid JSON"),
    ],
)
def test_damaged_file_error_names_cause(write_transcript, name, text, message):
    with pytest.raises(ClweError, match=message):
        list(read(write_transcript(name, text)))


@pytest.mark.parametrize("name", ["a.cha", "a.vtt", "a.srt", "a.json", "a.eaf"])
def test_random_damage_gives_records_or_clwe_error(write_transcript, examples, name):
    sample = {
        "cha": CHAT,
        "vtt": VTT,
        "srt": build_srt("A: x (laughs)", "- y\n- z"),
        "json": json.dumps({"segments": SEGMENTS}),
    }
    text = sample.get(name[2:]) or (examples / "talk/lunch.eaf").read_text(encoding="utf-8")
    rng, outcomes = random.Random(0), set()
    for _ in range(100):
        start = rng.randrange(len(text))
        piece = rng.choice(["", "", "\n", "9" * 30, "-", '"', "<", "[", "null", text[start // 2 : start]])
        path = write_transcript(name, text[:start] + piece + text[start + rng.randrange(12) :])
        with warnings.catch_warnings(action="ignore"):
            try:
                outcomes.add(all(record.speaker and record.id for record in label(path, "elicited")))
            except ClweError:
                outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_word_intervals_are_joined_at_pauses(textgrid, cases):
    words = [
        (0, 0.3, "the"),
        (0.3, 0.6, "cat"),
        (0.6, 0.8, "sp"),
        (0.8, 1, "signed"),
        (1.6, 1.9, "it"),
        (1.9, 2, "did"),
    ]
    path = textgrid({"Ann": words, "Bob": [(1, 1.5, "{LG}")]})
    assert [record.text for record in read(path, speaker_tiers="*")] == ["the cat signed", "", "it did"]
    assert [record.text for record in read(path, speaker_tiers="Ann", pause=1)] == ["the cat signed it did"]
    assert len(list(read(path, speaker_tiers="Ann", pause=0))) == len(words)
    for pause in (0, 0.5):
        records = list(label(path, speaker_tiers="*", pause=pause))
        write(records, out := path.with_name(f"{pause}.eaf"))
        assert [(r.id, r.text) for r in read(out) if r.labels] == [(r.id, r.text) for r in records]
    (joke,) = label(cases / "talk/word-tiers.TextGrid", speaker_tiers="* - words")
    assert summarize_utterances([joke]) == [("A", 0, 1.3, "the cat signed it", False)] and joke.cause["speaker"] == "B"


@pytest.mark.parametrize("per", ["prefix", "folder"])
def test_dialogue_per_joins_speaker_files(cases, tmp_path, per):
    source = cases / "talk/per-speaker"
    with pytest.warns(ClweWarning, match="--dialogue-per prefix"):
        assert list_humorous_texts(label(source, speaker_tiers="*")) == []
    records = list(label(source, speaker_tiers="*", dialogue_per=per))
    assert list_humorous_texts(records) == ["the cat signed the lease"]
    for name, format in (("grids", "textgrid"), ("labelled.csv", None)):
        write(records, tmp_path / name, format=format)
        assert [(r.id, r.rules) for r in label(tmp_path / name)] == [(r.id, r.rules) for r in records]
    assert sorted(path.stem for path in (tmp_path / "grids").iterdir()) == ["talk_a", "talk_b"]


def test_file_suffix_names_speaker_of_generic_tier(textgrid, tmp_path):
    for name in ("sw1A", "sw1B", "sw2A"):
        textgrid({"words": [(1, 2, name)]}, f"{name}.TextGrid")
    actual = [(r.dialogue, r.speaker) for r in read(tmp_path, speaker_tiers="words", dialogue_per="prefix")]
    assert actual == [("sw1", "A"), ("sw1", "B"), ("sw2", "A")]


def test_laughter_mark_variants_are_recognised(cases):
    variants = label(cases / "talk/laughter-variants.TextGrid", speaker_tiers="*", laughter_marks="[rire]")
    assert len(list_humorous_texts(variants)) == 3


def test_laugh_beside_pause_mark_is_wordless(cases):
    (joke,) = label(cases / "talk/laugh-with-pause.TextGrid", speaker_tiers="*")
    assert joke.rules == {"humour": "answered-by-laughter"}


def test_duplicate_tier_names_are_rejected(cases):
    with pytest.raises(ClweError, match="two tiers are named 'A'"):
        list(read(cases / "talk/same-tier-name.TextGrid", speaker_tiers="A"))


def test_input_without_laughter_warns(cases):
    with pytest.warns(ClweWarning, match="no laughter"):
        assert len(list(label(cases / "talk/no-laughter.csv", laughter_marks="[laugh]"))) == 2


def test_tier_with_laughter_name_is_laughter_tier(textgrid):
    path = textgrid({"Marie": [(1, 2, "une blague")], "Tom": [(5, 6, "bon")], "Tom-rires": [(2, 3, "x")]})
    assert [record.cause for record in label(path, speaker_tiers="*")][0]["speaker"] == "Tom"


def test_trigraphs_are_decoded_and_written_unchanged(textgrid, tmp_path):
    path = textgrid(
        {"Zo\\e'": [(1, 2, "tr\\e`s gr\\o\"\\sse C:\\temp\\qq [rire \\e'touff\\e']".replace("\\te", "\\bste"))]}
    )
    (record,) = label(path, speaker_tiers="Zoé")
    assert (record.speaker, record.text, record.laughter) == ("Zoé", "très größe C:\\temp\\qq", True)
    write([record], tmp_path / "out.TextGrid")
    assert read_textgrid(tmp_path / "out.TextGrid").tiers[0] == read_textgrid(path).tiers[0]
    assert next(read(tmp_path / "out.TextGrid")).labels == record.labels


def test_trigraph_table_matches_praat():
    praat = pytest.importorskip("parselmouth").praat
    spelled = " ".join(f"\\{name}" for name in TRIGRAPH_CHARACTERS).replace('"', '""')
    _, displayed = praat.run(f'writeInfo: backslashTrigraphsToUnicode$("{spelled}")', capture_output=True)
    assert dict(zip(TRIGRAPH_CHARACTERS, displayed.split(" "), strict=True)) == TRIGRAPH_CHARACTERS


def test_read_tiers_accepts_only_transcript_formats(cases, tmp_path):
    assert [tier.name for tier in read_tiers(cases / "talk/talk.cha").tiers] == ["AAA", "BBB"]
    shutil.copy(cases / "talk/talk.cha", tmp_path / "talk.txt")
    assert len(list(read(tmp_path / "talk.txt", format="chat"))) == 2
    with pytest.raises(ClweError, match="none of the transcript formats"):
        read_tiers(tmp_path / "talk.txt")


def test_video_call_login_names_are_speakers(write_transcript):
    lines = ["Ann\u00a0Lee (she/her)\u00a0: note: it is", "bob.k: haha", "Müller, Jörg: so what", "bob.k: a new one"]
    cues = "".join(f"\n00:00:0{second}.000 --> 00:00:0{second}.900\n{line}\n" for second, line in enumerate(lines))
    assert [(record.speaker, record.text) for record in read(write_transcript("call.vtt", f"WEBVTT\n{cues}"))] == [
        ("Ann Lee", "note: it is"),
        ("bob.k", ""),
        ("Müller, Jörg", "so what"),
        ("bob.k", "a new one"),
    ]


def test_phone_tier_is_not_speaker(textgrid):
    tiers = {"Ann - words": [(0, 0.3, "my"), (0.3, 0.6, "fish")], "Ann - phones": [(0, 0.1, "M"), (0.1, 0.3, "AY1")]}
    assert summarize_utterances(read(textgrid(tiers), speaker_tiers="*")) == [("Ann", 0, 0.6, "my fish", False)]
