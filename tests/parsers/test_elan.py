import gzip

import pytest
from lxml import etree

from clwe_spacy import ClweError, label, read, read_tiers, write


def build_eaf(tiers, slots=(0, 3000, None, None, 4000, 5000), types=""):
    """`tiers` pairs a tier's attributes with annotations: (id, slot, slot, text) or (id, attributes, text)."""
    times = ("" if time is None else f'TIME_VALUE="{time}"' for time in slots)
    parts = [f'<TIME_SLOT TIME_SLOT_ID="t{number}" {time}/>' for number, time in enumerate(times)]
    parts = ["<ANNOTATION_DOCUMENT><HEADER/><TIME_ORDER>", *parts, "</TIME_ORDER>"]
    for attributes, annotations in tiers:
        parts.append(f"<TIER {attributes}>")
        for name, *links, text in annotations:
            tag = "REF_ANNOTATION" if len(links) == 1 else "ALIGNABLE_ANNOTATION"
            links = links[0] if len(links) == 1 else 'TIME_SLOT_REF1="t{}" TIME_SLOT_REF2="t{}"'.format(*links)
            value = f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>"
            parts.append(f'<ANNOTATION><{tag} ANNOTATION_ID="{name}" {links}>{value}</{tag}></ANNOTATION>')
        parts.append("</TIER>")
    return "".join([*parts, types, "</ANNOTATION_DOCUMENT>"])


@pytest.fixture
def write_eaf(tmp_path):
    def save(text):
        (tmp_path / "talk.eaf").write_text(text, encoding="utf-8")
        return tmp_path / "talk.eaf"

    return save


def test_dependent_tiers_get_times_from_parent(write_eaf):
    second = ("b", 'ANNOTATION_REF="u" PREVIOUS_ANNOTATION="a"', "two")
    tiers = [
        ('TIER_ID="pos" PARENT_REF="symbols"', [("p", 'ANNOTATION_REF="b"', "N")]),
        ('TIER_ID="A"', [("u", 0, 1, "one two &amp;"), ("v", 4, 5, "")]),
        ('TIER_ID="words" PARENT_REF="A"', [("w1", 0, 2, "one"), ("w2", 2, 3, "two"), ("w3", 3, 1, "&amp;")]),
        ('TIER_ID="symbols" PARENT_REF="A"', [second, ("a", 'ANNOTATION_REF="u"', "one")]),
    ]
    assert [tier.entries for tier in read_tiers(write_eaf(build_eaf(tiers))).tiers] == [
        [(1.5, 3, "N")],
        [(0, 3, "one two &"), (4, 5, "")],
        [(0, 1, "one"), (1, 2, "two"), (2, 3, "&")],
        [(0, 1.5, "one"), (1.5, 3, "two")],
    ]
    assert [record.text for record in read(write_eaf(build_eaf(tiers)))] == ["one two &"]


def test_speech_tiers_exclude_references_codes_and_comments(write_eaf):
    tiers = [
        ('TIER_ID="ref@1" PARTICIPANT="Ann"', [("r", 0, 1, "story.001")]),
        ('TIER_ID="tx@1" PARTICIPANT="Ann" PARENT_REF="ref@1"', [("t", 'ANNOTATION_REF="r"', "a joke")]),
        ('TIER_ID="tx@2" PARTICIPANT="Bob"', [("b", 4, 5, "so so")]),
        ('TIER_ID="hands" PARTICIPANT="Bob" LINGUISTIC_TYPE_REF="coded"', [("h", 0, 1, "stroke")]),
        ('TIER_ID="Notes" PARTICIPANT="Bob"', [("n", 0, 1, "too loud")]),
    ]
    types = '<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="coded" CONTROLLED_VOCABULARY_REF="v"/>'
    assert [(r.speaker, r.text) for r in read(write_eaf(build_eaf(tiers, types=types)))] == [
        ("Ann", "a joke"),
        ("Bob", "so so"),
    ]
    with pytest.raises(ClweError, match="speech of Bob may be on any of the tiers 'tx@2', 'hands'.*--speaker-tier"):
        list(read(write_eaf(build_eaf(tiers))))


def test_unaligned_utterance_has_no_times(write_eaf):
    path = write_eaf(
        build_eaf([('TIER_ID="A"', [("a", 0, 1, "a b"), ("c", 4, 5, "e f")]), ('TIER_ID="B"', [("b", 2, 3, "c d")])])
    )
    assert [(record.text, record.start) for record in read(path)] == [("a b", 0), ("c d", None), ("e f", 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (build_eaf([('TIER_ID="A"', [("a", 0, 9, "x")])]), "refers to 't9'"),
        (build_eaf([('TIER_ID="A"', [("a", 1, 0, "x")])]), "ends before it starts"),
        (build_eaf([('TIER_ID="A" PARENT_REF="A"', [])]), "refers to 'A'"),
        ("<items/>", "not an ELAN file"),
        ('<!DOCTYPE a [<!ENTITY e "x">]>' + build_eaf([('TIER_ID="A"', [("a", 0, 1, "&e;")])]), "declares entities"),
        (build_eaf([], types="<a>" * 300 + "</a>" * 300), "not well-formed"),
        (build_eaf([])[:-9], "not well-formed"),
    ],
    ids=["slot", "order", "parent", "root", "entity", "nesting", "cut"],
)
def test_damaged_file_error_names_cause(write_eaf, text, message):
    with pytest.raises(ClweError, match=message):
        list(read(write_eaf(text)))


def list_elements(path):
    """Return the tag, attributes, text and parent tag of each element."""
    root = etree.fromstring(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    return [
        (element.tag, sorted(element.items()), (element.text or "").strip(), element.getparent().tag)
        for element in root.iterdescendants()
        if element.get("NAME") != "lastUsedAnnotationId"
    ]


@pytest.mark.parametrize("name", ["DVA13U.eaf", "sample_3.0.eaf.gz", "talk.eaf", "talk.cha", "wg.TextGrid"])
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:no laughter")
def test_written_file_is_valid_and_keeps_original_content(data, cases, examples, tmp_path, name):
    directories = data / "conversation", cases / "talk", examples / "duel/de"
    source = next(directory / name for directory in directories if (directory / name).exists())
    schema = etree.XMLSchema(file=data / "conversation/EAFv3.0.xsd")
    records = list(label(source, laughter_marks="ggg"))
    write(records, tmp_path / "once.eaf")
    write(label(tmp_path / "once.eaf", laughter_marks="ggg"), tmp_path / "twice.eaf")
    for path in (tmp_path / "once.eaf", tmp_path / "twice.eaf"):
        schema.assertValid(etree.parse(path))
        assert [(r.id, r.labels) for r in read(path) if r.labels] == [(r.id, r.labels) for r in records]
        written = iter(list_elements(path))
        assert ".eaf" not in name or all(element in written for element in list_elements(source))
    assert len(list_elements(tmp_path / "once.eaf")) == len(list_elements(tmp_path / "twice.eaf"))


def test_pympi_reads_written_tiers(data, tmp_path):
    pympi = pytest.importorskip("pympi")
    write(label(data / "conversation/DVA13U.eaf", laughter_marks="ggg"), tmp_path / "out.eaf")
    pympi_file = pympi.Elan.Eaf(str(tmp_path / "out.eaf"), suppress_version_warning=True)
    tiers = read_tiers(tmp_path / "out.eaf").tiers
    assert [tier.name for tier in tiers] == list(pympi_file.get_tier_names()) and len(tiers) == 9
    for tier in tiers:
        entries = [(round(start * 1000), round(end * 1000), text) for start, end, text in tier.entries]
        assert entries == sorted(pympi_file.get_annotation_data_for_tier(tier.name))


def test_real_gaze_tiers_are_not_speech(data):
    assert {record.speaker for record in read(data / "conversation/DVA13U.eaf")} == {"spreker1", "spreker2"}


def test_label_edited_in_elan_is_correction(examples, tmp_path):
    source, path = examples / "talk/lunch.eaf", tmp_path / "edited.eaf"
    write(label(source), path)
    tree = etree.parse(path)
    assert tree.xpath("//CVE_VALUE/text()") == ["humorous", "non-humorous"]
    value = tree.find("TIER[@TIER_ID='Ben-humour']/*/*/ANNOTATION_VALUE")
    value.text = "humorous"
    slot = tree.find(f"TIME_ORDER/*[@TIME_SLOT_ID='{value.getparent().get('TIME_SLOT_REF1')}']")
    slot.set("TIME_VALUE", str(int(slot.get("TIME_VALUE")) + 30))
    tree.write(path)
    for records in (label(path), label(source, corrections=path)):
        assert [(r.text, r.labels) for r in records if r.is_given("humour")] == [
            ("does she let people in", {"humour": "humorous"})
        ]
    with pytest.raises(ClweError, match="1 label that was corrected here would be lost"):
        write(label(source), path)


@pytest.mark.parametrize("participant", ["", 'PARTICIPANT="Bob"'])
def test_code_tier_beside_speaker_tier_is_not_speech(write_eaf, participant):
    tiers = [
        ('TIER_ID="Ann"', [("a", 0, 1, "mhm")]),
        (f'TIER_ID="Bob" {participant}', [("b", 4, 5, "the rent is due")]),
        (f'TIER_ID="Bob_head" {participant}', [("h", 0, 1, "shake")]),
        ('TIER_ID="Topic"', [("t", 0, 5, "household")]),
    ]
    assert [record.speaker for record in read(write_eaf(build_eaf(tiers)))] == ["Ann", "Bob"]


def test_blank_laughter_annotation_is_laugh(write_eaf):
    tiers = [('TIER_ID="Ann"', [("a", 0, 1, "the cat pays rent")]), ('TIER_ID="laughter"', [("l", 4, 5, "")])]
    assert [record.rules for record in label(write_eaf(build_eaf(tiers)))] == [{"humour": "answered-by-laughter"}]
