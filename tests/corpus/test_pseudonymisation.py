import json
import re
import zipfile

import pytest

import clwe_spacy
from clwe_spacy import ClweError, Record
from clwe_spacy.corpus.pseudonymisation.records import pseudonymise_records
from parsers.formats import FORMATS, WRITABLE_FORMATS

TRANSCRIPT = """speaker,start,end,text,note
Greta Olsen,0,2,Hello Jürgen my cat answers the door now,from Greta
Jürgen,2.1,3,[laughter] really Greta,
Greta Olsen,6,8,write to greta.o@example.org or ring +49 170 1234567,
Jürgen,9,11,I told Quentin and he fell off his chair [Greta laughs],
Greta Olsen,15,17,that is enough for today,
"""
ORIGINALS = re.compile(r"(?i)greta|olsen|j.{1,6}rgen|quentin|example\.org|1234567")


@pytest.fixture
def transcript(tmp_path):
    path = tmp_path / "greta_olsen.csv"
    path.write_text(TRANSCRIPT, encoding="utf-8")
    return path


def pseudonymise_text(text, *speakers, **options):
    records = [Record(text, meta={"dialogue": "d", "speaker": speaker}) for speaker in speakers or ["A"]]
    return pseudonymise_records(records, **options)[0].text


def list_labels(records):
    return [(record.start, record.labels, record.rules) for record in records]


def read_all_content(path):
    """Return the decompressed content of the file `path`, and its records as they are read back."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
    else:
        content = path.read_bytes()
    return content.decode(errors="replace") + repr([record.to_dict() for record in clwe_spacy.read(path)])


@pytest.mark.parametrize("format_name", WRITABLE_FORMATS)
def test_output_format_contains_no_original(format_name, transcript, tmp_path_factory):
    path = tmp_path_factory.mktemp("output") / f"shared{FORMATS[format_name].suffixes[0]}"
    records = pseudonymise_records(clwe_spacy.label(clwe_spacy.read(transcript, lang="en")), names=["Quentin"])
    clwe_spacy.write(records, path, format=format_name)
    content = read_all_content(path)
    assert "PersonA" in content
    assert not ORIGINALS.findall(content)


@pytest.mark.filterwarnings("ignore:.*no other tiers")
@pytest.mark.parametrize("suffix", [".eaf", ".TextGrid", ".xlsx", ".parquet"])
def test_command_copies_nothing_from_source_file(suffix, transcript, tmp_path, clwe):
    source, output, names = tmp_path / f"source{suffix}", tmp_path / f"shared{suffix}", tmp_path / "names.txt"
    clwe_spacy.write(clwe_spacy.read(transcript, lang="en"), source)
    names.write_text("Quentin\n\n")
    result = clwe("pseudonymise", source, "--names", names, "-o", output)
    assert "replaced 3 names" in result.err
    assert "1 mail address," in result.err
    assert not ORIGINALS.findall(read_all_content(output))


@pytest.mark.parametrize("is_labelled", [False, True])
def test_relabelling_gives_original_labels(is_labelled, transcript, tmp_path):
    expected = list(clwe_spacy.label(clwe_spacy.read(transcript, lang="en")))
    records = pseudonymise_records(expected if is_labelled else clwe_spacy.read(transcript, lang="en"))
    clwe_spacy.write(records, tmp_path / "shared.csv")
    relabelled = list(clwe_spacy.label(clwe_spacy.read(tmp_path / "shared.csv")))
    assert any(record.labels["humour"] == "humorous" for record in expected)
    assert list_labels(relabelled) == list_labels(expected)


@pytest.mark.parametrize(
    ("speakers", "text", "expected"),
    [
        (["Anna Schmidt"], "Anna Schmidt, ANNA, schmidt's", "PersonA, PersonA, PersonA's"),
        (["Anna"], "Annas Katze in Savannah", "PersonAs Katze in Savannah"),
        (["José"], "Jose\u0301 and jose", "PersonA and PersonA"),
        (["Will"], "Will said he will", "PersonA said he will"),
        (["Ann Lee", "Bo Lee"], "Ann, Bo and Lee", "PersonA, PersonB and PersonC"),
        (["Dr. Eva van Dam"], "Dr. Dam drives a van", "Dr. PersonA drives a van"),
        (["Berg, Ida", "tom92", "Eva/Uwe"], "Berg, Ida met Tom and Uwe", "PersonA met PersonB and PersonC"),
        (["田中"], "田中さんは", "PersonAさんは"),
        (["田中太郎", "王小明"], "田中さんと太郎、小明", "PersonAさんとPersonA、PersonB"),
        (["Jörg Müller"], "Joerg und Frau Mueller", "PersonA und Frau PersonA"),
        (["Participant 3"], "Participant 3 is a participant", "PersonA is a participant"),
        (["김민수"], "민수는 안 가요", "PersonA는 안 가요"),
        (["Анна", "Иван"], "скажи Анне и Ивану про анкету", "скажи PersonA и PersonB про анкету"),
        (["Tom O'Brien"], "@tomobrien or obrien77", "@PersonA or PersonA77"),
        (["A", "SPEAKER_00"], "A speaker", "A speaker"),
        (["PersonA", "Tom"], "PersonA and Tom", "PersonA and PersonB"),
    ],
)
def test_speaker_name_is_replaced_in_text(speakers, text, expected):
    assert pseudonymise_text(text, *speakers) == expected


@pytest.mark.parametrize(
    "number",
    ["+49 (0)170 1234567", "0170/1234567", "06.12.34.56.78", "(212) 555-0187", "612 345 678", "+49 30/123456"],
)
def test_phone_number_is_replaced(number):
    assert pseudonymise_text(f"Call {number}.") == "Call PhoneA."


@pytest.mark.parametrize(
    "text", ["2024-01-15 10:30", "15.01.2024 10 Uhr", "3.14159265358", "1 000 000 000", "1990-1995"]
)
def test_other_number_is_kept(text):
    assert pseudonymise_text(text) == text


def test_phone_number_as_speaker_is_replaced_in_id():
    record = Record("hi", "chat/+49 170 1234567/12.000", meta={"dialogue": "chat", "speaker": "+49 170 1234567"})
    [result] = pseudonymise_records([record])
    assert (result.id, result.speaker) == ("chat/PhoneA/12.000", "PhoneA")


def test_columns_are_replaced():
    meta = {"from": "Ida Berg <ida@example.org>", "Phone": 4915112345678, "order": "4915112345679"}
    [result] = pseudonymise_records([Record("Regards, Ida", meta=meta)])
    assert result.text == "Regards, PersonA"
    assert result.meta == {"from": "PersonA <MailA>", "Phone": "PhoneA", "order": "4915112345679"}


def test_name_with_inner_markup_is_replaced_in_raw():
    meta = {"dialogue": "d", "speaker": "Greta", "raw": "ciao gre:[ta come] va", "spans": [[11, 15, "overlap"]]}
    [result] = pseudonymise_records([Record("ciao greta come va", meta=meta)])
    [[start, end, _]] = result.spans
    assert result.raw == "ciao PersonA[ come] va"
    assert result.text[start:end] == "come"


def test_input_records_are_not_modified(transcript):
    records = list(clwe_spacy.label(clwe_spacy.read(transcript, lang="en")))
    expected = json.dumps([record.to_dict() for record in records])
    pseudonymise_records(records)
    assert json.dumps([record.to_dict() for record in records]) == expected


@pytest.mark.parametrize("name", ["key.csv", "key.json"])
def test_existing_mapping_is_extended(name, tmp_path):
    pseudonymise_text("+49 170 1234567", "Ann Lee", mapping=tmp_path / name)
    assert pseudonymise_text("Tom, Ann, +491701234567", "Tom", mapping=tmp_path / name) == "PersonB, PersonA, PhoneA"
    assert "Ann Lee" in (tmp_path / name).read_text()


def test_command_writes_no_mapping_by_default(transcript, tmp_path, clwe):
    result = clwe("pseudonymise", transcript, "-o", tmp_path / "shared.jsonl")
    assert "--pipeline" in result.err
    assert {path.name for path in tmp_path.iterdir()} == {transcript.name, "shared.jsonl"}


def test_mapping_does_not_replace_other_file(transcript):
    with pytest.raises(ClweError, match="not a mapping"):
        pseudonymise_text("hi", mapping=transcript)
    assert transcript.read_text(encoding="utf-8") == TRANSCRIPT


def test_pipeline_entities_are_replaced():
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": "PERSON", "pattern": "Zoe"}, {"label": "GPE", "pattern": "Rome"}]
    )
    assert pseudonymise_text("Zoe is in Rome", pipeline=nlp) == "PersonA is in Rome"


def test_speaker_and_real_name_share_one_pseudonym():
    record = Record("Larsson is bo", meta={"dialogue": "d", "speaker": "bo", "real_name": "Bo Larsson"})
    [result] = pseudonymise_records([record])
    assert (result.text, result.meta["real_name"]) == ("PersonA is PersonA", "PersonA")
