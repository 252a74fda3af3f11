import json
import warnings
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from praatio.utilities.constants import Point

from clwe_spacy import ClweError, ClweWarning, read_textgrid
from parsers.transcripts.textgrid import format_textgrid, parse_textgrid
from parsers.transcripts.tiers import INTERVALS, POINTS, Interval, Tier, Transcript

CASES = Path(__file__).parents[1] / "cases" / "textgrid"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))


def parametrize_cases(*prefixes):
    names = [name for name, case in EXPECTED.items() if case["right"].startswith(prefixes)]
    return pytest.mark.parametrize("name", names)


def read_case_tiers(name):
    return [[t.name, t.kind, [list(e) for e in t.entries]] for t in read_textgrid(CASES / name).tiers]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if case["right"] == "as Praat"])
def test_read_textgrid_matches_praat(name):
    assert read_case_tiers(name) == EXPECTED[name]["praat"]


@parametrize_cases("as Praat, with a warning")
def test_anomalous_intervals_are_kept_with_warning(name):
    with pytest.warns(ClweWarning, match=rf"{name}, line \d+"):
        assert read_case_tiers(name) == EXPECTED[name]["praat"]


@parametrize_cases("error")
def test_errors_name_file_and_line(name):
    with pytest.raises(ClweError, match=rf"{name}, line \d+: "):
        read_textgrid(CASES / name)


@parametrize_cases("as Praat, or an error")
def test_binary_and_chronological_formats_advise_text_format(name):
    with pytest.raises(ClweError, match="Save as text file"):
        read_textgrid(CASES / name)


@parametrize_cases("no labelled entries")
def test_empty_tiers_have_no_entries(name):
    assert [len(entries) for _, _, entries in read_case_tiers(name)] == [0, 0, 3]


def test_zero_length_and_simultaneous_entries_are_kept():
    with pytest.warns(ClweWarning, match="no length"):
        assert [entry[2] for entry in read_case_tiers("zero_length.TextGrid")[0][2]] == ["a", "b", "c"]
    assert read_case_tiers("point_same_time.TextGrid")[0][2] == [[1.0, "x"], [1.0, "y"]]


@pytest.mark.parametrize("name", ["decimal_comma.TextGrid", "unescaped_quote.TextGrid"])
def test_error_line_is_the_malformed_line(name):
    with pytest.raises(ClweError) as error:
        read_textgrid(CASES / name)
    number = int(str(error.value).split("line ")[1].split(":")[0])
    line = (CASES / name).read_text(encoding="utf-8").splitlines()[number - 1]
    assert "1,5" in line or line.count('"') > 2


labels = st.text(st.sampled_from('"!\n =<>[]1-') | st.characters(categories=["L", "N", "P", "So"]), max_size=12)
times = st.lists(st.integers(-(10**6), 10**9), min_size=2, max_size=6, unique=True)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(times, st.data())
def test_praat_reads_written_textgrid(tmp_path, in_praat, microseconds, data):
    bounds = [time / 10**6 for time in sorted(microseconds)]
    start, end = bounds[0], bounds[-1]
    speech = Tier("A-utts", INTERVALS, start, end, [Interval(a, b, data.draw(labels)) for a, b in pairwise(bounds)])
    events = Tier('say "x"', POINTS, start, end, [Point(time, data.draw(labels)) for time in bounds])
    path = tmp_path / "written.TextGrid"
    path.write_bytes(format_textgrid(Transcript(start, end, [speech, events])))
    written = [(tier.name, list(map(tuple, tier.entries))) for tier in (speech, events)]
    assert in_praat(path) == written
    assert [(tier.name, list(map(tuple, tier.entries))) for tier in read_textgrid(path).tiers] == written


insertions = st.sampled_from(['"', '""', "!", "\n", "-", "1e999", "-nan", "99999999999", "0.5", " ", "<absent>", ""])


@settings(max_examples=400)
@given(
    st.sampled_from(["points_long.TextGrid", "points_short.TextGrid"]),
    st.lists(st.tuples(st.integers(0, 900), st.integers(0, 12), insertions | st.text(max_size=3)), max_size=4),
)
def test_damaged_textgrid_raises_only_clwe_error(name, edits):
    text = (CASES / name).read_text(encoding="utf-8")
    for offset, length, insert in edits:
        offset %= len(text)
        text = text[:offset] + insert + text[offset + length :]
    with warnings.catch_warnings(), suppress(ClweError):
        warnings.simplefilter("ignore", ClweWarning)
        for tier in parse_textgrid(text, name).tiers:
            assert all(entry[0] <= entry[-2] for entry in tier.entries)


def test_quoted_text_on_a_line_of_its_own_is_refused(cases, write_file):
    text = (cases / "textgrid" / "plain_long.TextGrid").read_text()
    with pytest.raises(ClweError, match="more tiers or entries"):
        read_textgrid(write_file(f'{text}"and more"\n', "t.TextGrid"))
