"""Tests for chat exports as dialogues."""

import pytest

from clwe_spacy import ClweError, label, pseudonymise_records, read, write

JOKE = "my cat has hired a lawyer"
WHATSAPP = f"""3/4/25, 9:15 PM - Messages and calls are end-to-end encrypted.
3/4/25, 9:15 PM - Ann: {JOKE}
3/4/25, 9:17 PM - Bob: hahaha 😂
3/4/25, 9:17 PM - Ann: the bus leaves at six
3/4/25, 9:18 PM - Ann: <Media omitted>
3/4/25, 9:19 PM - Bob: lol
"""
ZOOM = f"""23:59:10 From Ann Lee to Everyone:
\t{JOKE}
23:59:20 From Bob to Everyone:
\tfirst line
\tsecond: line
00:00:05 From Bob to Everyone:
\tReacted to "{JOKE[:20]}..." with 😂
00:00:09 From Ann Lee to Bob(direct message):
\tReplying to "first line..."
\t
\tthanks
"""


def list_humorous_texts(records):
    return [record.own_text for record in records if record.labels["humour"] == "humorous"]


@pytest.mark.parametrize(
    ("header", "expected_date"),
    [
        ("3/4/25, 9:15\u202fPM - ", "2025-03-04T21:15:00"),
        ("03/04/2025, 12:15 a. m. - ", "2025-04-03T00:15:00"),
        ("[03.04.25, 21:15:42] ", "2025-04-03T21:15:42"),
        ("\u200e[12/31/24, 12:15:42 PM] ", "2024-12-31T12:15:42"),
        ("[3.4.2025 klo 21.15.42] ", "2025-04-03T21:15:42"),
        ("2025/04/03 21:15 - ", "2025-04-03T21:15:00"),
        ("2025. 4. 3. 오후 9:15 - ", "2025-04-03T21:15:00"),
        ("03.04.25 21.15.42: ", "2025-04-03T21:15:42"),
        ("\u200f٣\u200f/٤\u200f/٢٠٢٥، ٩:١٥ م - ", "2025-04-03T21:15:00"),
    ],
)
def test_whatsapp_reads_locale_formats(write_file, header, expected_date):
    (record,) = read(write_file(f"{header}Ann: note: it is 😂\r\n", "chat.txt"))
    assert (record.speaker, record.text, record.meta["date"]) == ("Ann", "note: it is 😂", expected_date)


def test_whatsapp_date_order_follows_whole_file(write_file):
    path = write_file("3/4/25, 09:15 - Ann: a\n3/14/25, 09:15 - Bob: b\n", "chat.txt")
    assert [record.meta["date"][:10] for record in read(path)] == ["2025-03-04", "2025-03-14"]


def test_whatsapp_skips_ios_notices_and_attachments(write_file):
    lines = [
        "Family: \u200eMessages are encrypted.",
        "Ann: \u200eimage omitted",
        "Bob: ok \u200e<This message was edited>",
    ]
    path = write_file("".join(f"[03.04.25, 21:15:42] {line}\n" for line in lines), "_chat.txt")
    assert [(record.speaker, record.text) for record in read(path)] == [("Bob", "ok")]


@pytest.mark.parametrize(
    "notice",
    [
        "Diese Nachricht wurde gelöscht.",
        "Missed voice call",
        "Standort: https://maps.google.com/?q=52.1,7.2",
        "< attached: 1.jpg >",
    ],
)
def test_whatsapp_skips_android_notices_of_a_sender(write_file, notice):
    path = write_file(f"03.04.25, 21:15 - Ann: {notice}\n03.04.25, 21:16 - Bob: ok\n", "chat.txt")
    assert [record.text for record in read(path)] == ["ok"]


@pytest.mark.parametrize(
    "attachment", ["\u200eimage omitted", "\u200e<attached: 1.jpg>", "• \u200e2 pages \u200edocument omitted"]
)
def test_whatsapp_keeps_only_the_caption_of_an_ios_attachment(write_file, attachment):
    path = write_file(f"\u200e[03.04.25, 21:15:42] Ann: look \u200ehere, Bob {attachment}\n", "_chat.txt")
    assert [record.text for record in read(path)] == ["look \u200ehere, Bob"]


@pytest.mark.parametrize("rules", ["thesis", "timed", "elicited"])
def test_laugh_labels_previous_message_but_not_across_attachment(write_file, rules):
    assert list_humorous_texts(label(write_file(WHATSAPP, "chat.txt"), rules)) == [JOKE]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_converted_chat_gives_same_labels(write_file, tmp_path, suffix):
    source, output = write_file(WHATSAPP, "chat.txt"), tmp_path / f"output{suffix}"
    write(read(source), output)
    assert [(r.id, r.text, r.rules) for r in label(output)] == [(r.id, r.text, r.rules) for r in label(source)]


@pytest.mark.filterwarnings("ignore:no laughter")
@pytest.mark.parametrize(("lang", "expected"), [("es", ["hola"]), ("de", [])])
def test_ambiguous_laugh_requires_its_language(write_file, lang, expected):
    path = write_file("3/4/25, 09:15 - Ann: hola\n3/4/25, 09:15 - Bob: jaja\n", "chat.txt")
    assert list_humorous_texts(label(path, lang=lang)) == expected


def test_zoom_reads_multiline_messages_and_replies_past_midnight(write_file):
    assert [(r.speaker, r.start, r.text) for r in read(write_file(ZOOM, "meeting_saved_chat.txt"))] == [
        ("Ann Lee", 86_350, JOKE),
        ("Bob", 86_360, "first line\nsecond: line"),
        ("Ann Lee", 86_409, "thanks"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "00:01:05\tAnn Lee:\thello",
        "00:01:05\t From  Ann Lee : hello",
        "00:01:05 開始 Ann Lee 終了 皆様 : hello",
        "00:01:05 발신자 Ann Lee 수신자 모두에게:\n\thello",
        "\n00:01:05  Ann Lee 對 所有人:\n\thello",
        "00:01:05 От Ann Lee кому Все:\n\thello",
    ],
)
def test_zoom_reads_header_formats(write_file, line):
    assert [(r.speaker, r.start, r.text) for r in read(write_file(line, "chat.txt"))] == [("Ann Lee", 65, "hello")]


@pytest.mark.parametrize("rules", ["thesis", "elicited"])
def test_zoom_laughing_reaction_labels_its_message(write_file, rules):
    assert list_humorous_texts(label(write_file(ZOOM, "chat.txt"), rules)) == [JOKE]


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        (['Se ha reaccionado a "{}" con 😂'], [(JOKE, 1)]),
        (['Отреагировал на "{}" с помощью 👍'], [(JOKE, 0)]),
        (['Reacted to "{}" with 😂', 'Removed a 😂 reaction from "{}"'], [(JOKE, 0)]),
        (['Respondiendo a "{}"\n\t\n\tvale'], [(JOKE, 0), ("vale", 0)]),
        (['my reaction was "no" 😂'], [(JOKE, 0), ('my reaction was "no" 😂', 0)]),
    ],
)
def test_zoom_recognises_reactions_and_replies_in_their_senders_language(write_file, replies, expected):
    lines = [f"10:00:00 From Ann : {JOKE}", *(f"10:00:05 From Bob : {reply}" for reply in replies)]
    path = write_file("\n".join(lines).replace("{}", f"{JOKE[:20]}..."), "chat.txt")
    assert [(record.text, record.laughing_reactions) for record in read(path)] == expected


def test_zoom_laugh_skips_private_messages_of_others(write_file):
    lines = [f"Ann to Everyone: {JOKE}", "Eve to Tom(Direct Message): are we late", "Bob to Everyone: lol"]
    path = write_file("".join(f"10:00:00 From {line}\n" for line in lines), "chat.txt")
    assert list_humorous_texts(label(path)) == [JOKE]


def test_pseudonymised_zoom_chat_has_no_part_of_a_name(write_file):
    path = write_file("10:00:00 From Ann (Berlin) 🌻 to Tom(Direct Message): hi Tom", "chat.txt")
    (record,) = pseudonymise_records(path)
    assert (record.speaker, record.meta["recipient"], record.text) == ("PersonA", "PersonB", "hi PersonB")
    assert record.dialogue.endswith("/PersonA+PersonB")


def test_pseudonymised_slack_export_has_no_real_name_or_avatar(write_file, tmp_path):
    write_file([{"id": "U1", "name": "jd", "profile": {"real_name": "Javier Diaz"}}], "users.json")
    message = {"type": "message", "user": "U1", "ts": "1.5", "text": "call me javier"}
    write_file([message | {"user_profile": {"avatar_hash": "g9f3c"}}], "general/2025-03-03.json")
    (record,) = pseudonymise_records(tmp_path)
    assert record.text.startswith("call me Person") and "g9f3c" not in str(record.meta)


def test_slack_laughs_follow_reactions_and_threads(write_file):
    messages = [
        {"user": "U1", "text": JOKE, "ts": "1.0", "reactions": [{"name": "joy", "users": ["U2"]}]},
        {"user": "U1", "text": "the rent is due", "ts": "2.0"},
        {"user": "U2", "text": ":rolling_on_the_floor_laughing:", "ts": "3.0", "thread_ts": "1.0"},
        {"user": "U1", "text": "he bills by the mouse", "ts": "4.0"},
        {"user": "U2", "text": "haha", "ts": "500.0"},
    ]
    path = write_file([{"type": "message"} | message for message in messages], "general/2025-03-03.json")
    assert list_humorous_texts(label(path, "elicited")) == [JOKE, "he bills by the mouse"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (WHATSAPP + "31/31/25, 9:20 PM - Ann: x\n", {}, "line 7: .* is not a valid date"),
        ("hello\n" + WHATSAPP, {"format": "whatsapp"}, "line 1: expected a message"),
        (ZOOM + "00:00:12 From Bob\n", {}, "line 12: expected a message"),
    ],
    ids=["date", "start", "sender"],
)
def test_damaged_chat_error_names_file_and_line(write_file, content, options, message):
    with pytest.raises(ClweError, match=f"chat.txt, {message}"):
        list(read(write_file(content, "chat.txt"), **options))
