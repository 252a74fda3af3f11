"""Each piece of advice about transcripts and dialogue tables is followed, and must give the right records."""

import json
import re
import shlex

import pytest

DIALOGUE_COLUMN_ADVICE = r"--dialogue-column .*"
JOKE_AND_LAUGH = {"Ann": [(1, 3, "the cat pays rent")], "Bob": [(3.2, 4, "[laughs]")]}


def get_meta(records, key):
    return [record["meta"].get(key) for record in records]


def get_humour(records):
    return [record["labels"]["humour"] for record in records]


def make_scenes(header, keys):
    """Return a table with two timed utterances for each of `keys`."""
    rows = (f"line {start},{speaker},{start},{key}\n" for key in keys for start, speaker in enumerate("AB"))
    return f"text,speaker,start,{header}\n{''.join(rows)}"


def test_advised_dialogue_columns_include_the_season(follow_advice, export_cases):
    records = follow_advice(export_cases / "scenes-in-seasons.csv", DIALOGUE_COLUMN_ADVICE)
    assert len(set(get_meta(records, "dialogue"))) == 6


@pytest.mark.parametrize("columns", ["Episode,Scene_ID", "Scene_ID", "Episode"])
def test_dialogue_columns_without_the_season_get_advice(follow_advice, export_cases, columns):
    path = export_cases / "scenes-in-seasons.csv"
    records = follow_advice(path, DIALOGUE_COLUMN_ADVICE, "--dialogue-column", columns)
    assert len(set(get_meta(records, "dialogue"))) == 6


def test_dialogue_ids_that_restart_in_each_season_get_advice(follow_advice, write_file):
    path = write_file(make_scenes("Dialogue_ID,Season", ["1,1", "2,1", "1,2"]))
    assert get_meta(follow_advice(path, DIALOGUE_COLUMN_ADVICE), "dialogue")[::2] == ["1/1", "2/1", "1/2"]


def test_scenes_within_the_named_dialogue_get_no_advice(clwe, write_file):
    path = write_file(make_scenes("episode,scene", ["1,1", "1,2", "2,1"]))
    assert "warning" not in clwe("convert", path, "--dialogue-column", "episode", "-o", "-").err


@pytest.mark.parametrize(
    ("header", "keys"),
    [("Scene No,Episode No", ["1,1", "2,1"]), ("call,caller,call_duration", ["1,Ann,9", "2,Bob,7"])],
)
def test_advised_dialogue_columns_give_one_dialogue_for_each_key(follow_advice, write_file, header, keys):
    records = follow_advice(write_file(make_scenes(header, keys)), DIALOGUE_COLUMN_ADVICE)
    assert [name[0] for name in get_meta(records, "dialogue")] == list("1122")


def test_audio_file_of_each_row_is_not_an_advised_dialogue_column(follow_advice, write_file):
    path = write_file("text,speaker,start,session,file\na,A,0,1,a.wav\nb,B,1,1,b.wav\nc,A,0,2,c.wav\n")
    assert get_meta(follow_advice(path, DIALOGUE_COLUMN_ADVICE), "dialogue") == ["1", "1", "2"]


def test_advised_dialogue_columns_of_converted_records_are_paths(clwe, follow_advice, write_file, tmp_path):
    table = write_file("text,speaker,season,episode\na,A,1,1\nb,B,1,1\nc,A,2,1\n")
    clwe("convert", table, "-o", tmp_path / "t.jsonl")
    records = follow_advice(tmp_path / "t.jsonl", DIALOGUE_COLUMN_ADVICE, command="label")
    assert get_meta(records, "dialogue") == ["1/1", "1/1", "2/1"]


@pytest.mark.parametrize(("unit", "expected"), [("ms", [2, 5]), ("s", [2000, 5000])])
def test_slow_times_are_read_with_either_advised_unit(follow_advice, write_file, unit, expected):
    path = write_file("text,speaker,start,end\nhello there,A,0,2000\nhow are you,B,2500,5000\n")
    assert get_meta(follow_advice(path, f"--time-unit {unit}", command="label"), "end") == expected


@pytest.mark.parametrize("laugh", ["[laughs]", "no way"], ids=["taken for a monologue", "refused"])
def test_speakers_are_read_with_the_advised_column(follow_advice, write_file, laugh):
    path = write_file(f"text,Who\nthe cat pays rent,Ann\n{laugh} really,Bob\nyes,Ann\n")
    records = follow_advice(path, "--speaker-column", "--rules", "elicited", template="{} Who", command="label")
    assert get_meta(records, "speaker") == ["Ann", "Bob", "Ann"]


@pytest.mark.parametrize("name", ["Ann", "Ann [en]", "x=y", "Ann's words ", "*ANN"])
def test_speech_is_read_from_a_listed_tier(follow_advice, textgrid, name):
    path = textgrid({name: [(1, 2, "hello there")], "Ann notes": [(1, 2, "smiles")]})
    pattern = r"""The tiers are: (['"].*?['"]), .*--speaker-tier"""
    assert [record["text"] for record in follow_advice(path, pattern, template="--speaker-tier {}")] == ["hello there"]


def test_misspelt_laughter_tier_is_read_with_a_listed_name(clwe, textgrid):
    path = textgrid({"A-utts": [(1, 3, "the cat pays rent")], "B-utts": [(5, 6, "so")], "B-rire": [(3, 4, "x")]})
    arguments = "label", path, "--rules", "elicited", "-o", "-", "--laughter-tier"
    name = re.search(r"'(B-r\w+)'.*--laughter-tier", clwe(*arguments, "B-rires").err)[1]
    assert json.loads(clwe(*arguments, name).out.splitlines()[0])["labels"] == {"humour": "humorous"}


def test_file_without_turn_tiers_is_read_without_the_option(clwe, textgrid):
    path = textgrid({"A-utts": [(1, 2, "hello")]})
    assert "Omit --unit turn" in clwe("convert", path, "--unit", "turn", "-o", "-").err
    assert json.loads(clwe("convert", path, "-o", "-").out)["text"] == "hello"


@pytest.mark.parametrize("stems", [("talk_a", "talk_b"), ("left", "right")])
def test_files_of_single_speakers_are_joined_with_the_advised_option(follow_advice, textgrid, stems):
    paths = [
        textgrid({speaker: entries}, f"talk/{stem}.TextGrid")
        for stem, (speaker, entries) in zip(stems, JOKE_AND_LAUGH.items(), strict=True)
    ]
    records = follow_advice(paths[0].parent, r"--dialogue-per \w+", "--speaker-tier", "*", command="label")
    assert get_humour(records) == ["humorous"]


def test_separate_conversations_are_read_without_the_option(clwe, textgrid):
    directory = [textgrid(JOKE_AND_LAUGH, f"talk/day_{number}.TextGrid") for number in (1, 2)][0].parent
    arguments = "label", directory, "--speaker-tier", "*", "-o", "-"
    assert "omit --dialogue-per" in clwe(*arguments, "--dialogue-per", "prefix").err
    assert get_meta(map(json.loads, clwe(*arguments).out.splitlines()), "dialogue") == ["day_1", "day_2"]


@pytest.mark.parametrize("document", [{"text": "hello"}, {"id": 1, "text": "hello " * 12_000}], ids=["short", "long"])
def test_json_without_segments_is_read_with_the_advised_format(follow_advice, write_file, document):
    path = write_file(document, "t.json")
    assert follow_advice(path, r"--input-format \w+", "--input-format", "whisper")[0]["text"] == document["text"]


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
def test_several_transcripts_are_written_with_the_advised_options(clwe, examples, tmp_path, suffix):
    advice = re.search(r"Use (.*)\.", clwe("label", examples / "duel", "-o", tmp_path / f"out{suffix}").err)[1]
    assert clwe("label", examples / "duel", *shlex.split(advice.replace("DIRECTORY", str(tmp_path)))).code == 0
    assert len(list(tmp_path.rglob(f"*{suffix}"))) == len(list(examples.glob("duel/**/*.TextGrid")))


@pytest.fixture
def edit_output(clwe, textgrid, tmp_path):
    """A function that labels a TextGrid, edits the output, and returns the source, the output and a rerun's error."""

    def edit(old_text, new_text):
        source = textgrid({"A-utts": [(1, 3, "the cat pays rent")], "B-utts": [(3.2, 4, "<laughter/>")]})
        output = tmp_path / "out.TextGrid"
        clwe("label", source, "-o", output)
        output.write_text(output.read_text().replace(old_text, new_text, 1))
        return source, output, clwe("label", source, "-o", output).err

    return edit


def test_corrected_output_is_applied_with_the_advised_option(clwe, edit_output):
    source, output, message = edit_output('"humorous"', '"non-humorous"')
    result = clwe("label", source, re.search(r"--\w+", message)[0], output, "-o", "-")
    assert json.loads(result.out)["labels"] == {"humour": "non-humorous"}


def test_edited_transcript_is_labelled_as_the_source(clwe, edit_output):
    _, output, message = edit_output("the cat", "the dog")
    assert "Give it as the source" in message
    assert json.loads(clwe("label", output, "-o", "-").out)["text"] == "the dog pays rent"


def test_split_into_transcripts_works_through_json_lines(clwe, examples, tmp_path):
    assert "Split into JSON Lines" in clwe("split", examples / "duel", "-o", tmp_path, "--format", "elan").err
    clwe("split", examples / "duel", "-o", tmp_path)
    assert clwe("convert", tmp_path / "train.jsonl", "-o", tmp_path / "train", "--format", "elan").code == 0
    assert list((tmp_path / "train").rglob("*.eaf"))


def test_inspect_lists_the_markup_faults_that_a_warning_omits(clwe, textgrid):
    path = textgrid({"A-utts": [(start, start + 1, "so ( what") for start in range(7)]})
    assert "`clwe inspect` lists all" in clwe("convert", path, "-o", "-").err
    assert clwe("inspect", path).out.count("( without )") == 7
