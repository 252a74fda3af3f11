"""Cleaning of mails, tickets and chat messages. All samples are model-written."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clwe_spacy import Model
from clwe_spacy.classification.evaluation.explanation import compute_contributions
from clwe_spacy.encoders.encoder import EncoderSpec
from clwe_spacy.text.cleaning import clean_text, clean_text_with_offsets
from clwe_spacy.text.tokenization import find_word_spans

CASES = Path(__file__).parents[1] / "cases" / "texts"
BODY = "My card was declined twice."

LETTERS = [
    "Hi team,\n\n{}\n\nKind regards,\nAna Ruiz",
    "Dear Sir or Madam, {} Yours faithfully, John Smith",
    "Dear Mr. O'Neill,\r\nI hope this email finds you well.\r\n{}\r\nThanks in advance!\r\nBest,\r\nJo",
    "Hi Alex, thanks for the warm welcome. {} Looking forward to your verdict. Best, Jo",
    "hey there {} thanks, sam",
    "Good morning! {} Thank you for your help. Have a great day!",
    "{}\n\nRegards\nAna Ruiz\nhead of purchasing | Acme Ltd.\n+44 20 7946 0958\nana@example.com",
    "{}\n\nAna Ruiz\nSales Manager\nTel: +44 20 7946 0958",
    "{}\n-- \nAna Ruiz\nAcme",
    "{}\n\nSent from my iPhone",
    "{}\nBest regards,\nAna\n\nThis email is confidential and intended solely for the recipient. Delete it if not.",
    "Hello,\n{}\nBest regards,\nJohn Smith\nWe are hiring! Visit our careers page to learn more.",
    "{}\n\nThanks,\nBob Miller\nBook a meeting with me\nThe information above may also be wrong.",
    "{}\n--\nJane Doe\nHelping small businesses grow since 1999.",
    "Hi all, sorry if this has been asked before. {} Any advice welcome. Thanks, Pete",
    "Good afternoon, I trust all is well on your end. {} Regards, Thabo",
    "Hope you're well! {} Thanks, Jo",
    "Bonjour, je me permets de vous contacter. {} Cordialement, Léa",
    "Afternoon,\n\n{}\n\nOnwards and upwards,\nTasha Reid\nOrder online and pay by card",
    "Hi there, {} Toodle pip, Moira",
    "{}\n\nSent from my Huawei phone - apologies for brevity",
    "Hi lovely people,\n\n{}\n\nStay awesome,\nMax",
    "Hello, this is John Smith from Acme. {} Best regards, John Smith, call me on 555 123 4567",
    "{}\n\nSent from my T-Mobile 5G Device",
    "Guten Tag, {} Viele Grüße aus Hamburg / Best regards, Jan Ott",
    "Cześć, {} Dzięki wielkie i miłego dnia! Ola",
    "Sehr geehrte Damen und Herren, {} Mit freundlichen Grüßen Anna Schmidt",
    "Bonjour Madame, {} Merci d'avance. Cordialement, Luc Martin",
    "Estimado equipo de soporte: {} Muchas gracias. Un saludo, Eva",
    "Dzień dobry,\n{}\nZ góry dziękuję za pomoc.\nPozdrawiam\nJan Nowak",
    "Здравствуйте! {} Заранее спасибо. С уважением, Иван Петров",
    "السلام عليكم،\n{}\nمع خالص التحية،\nأحمد علي",
    "שלום רב,\n{}\nבברכה,\nדנה לוי",
    "नमस्ते,\n{}\nधन्यवाद,\nराहुल शर्मा",
    "Sayın Yetkili,\n{}\nİyi çalışmalar dilerim.\nSaygılarımla,\nAyşe Kaya",
    "您好，\n{}\n谢谢！\n张伟",
    "ご担当者様\nいつもお世話になっております。\n{}\nどうぞよろしくお願いいたします。\n山田太郎",
    "안녕하세요.\n{}\n감사합니다.\n김민수 드림",
]
REPLIES = [
    "{}\n\nOn Mon, 3 Mar 2025 at 10:02, Shop <help@example.com> wrote:\n> Lovely!\n> Enjoy",
    "{}\n\nOn Mon, 3 Mar 2025 at 10:02, Shop <\nhelp@example.com> wrote:\n\nLovely!",
    "{} On Mon, 3 Mar 2025 at 10:02, Shop <help@example.com> wrote: > Lovely! > Enjoy",
    "{}\n\nAm 03.03.2025 um 10:02 schrieb Shop:\nWunderbar!",
    "{}\n\n2025年3月3日(月) 10:02 Shop <help@example.com>:\n> 素晴らしい",
    "{}\n\n-----Original Message-----\nLovely!",
    "{}\n________________\nVon: Shop\nGesendet: Montag, 3. März 2025 10:02\nAn: Ana\nBetreff: Toll\n\nWunderbar!",
    "Shop wrote:\n> Lovely!\n\n{}",
    "[quote=Shop]Lovely![/quote]{}",
    '<div dir="ltr">{}</div><blockquote class="q"><p>Lovely!</p>Enjoy\nit</blockquote>',
]
CONTENT = [
    "Hi-fi quality at a low price.",
    "Hi ha un problema amb la targeta.",
    "Hello Kitty bags fall apart.",
    "Good evening entertainment, poor food.",
    "Caro, pero bueno.",
    "Beste Qualität, schnelle Lieferung.",
    "Thanks to the staff we caught our train.",
    "It broke in a week. Thanks for nothing.",
    "They offered a voucher. No thanks.",
    "I asked twice. Thanks. Terrible!",
    "I loved the first. Looking forward to the sequel.",
    "He worked on Taxi, Cheers, and The Simpsons.",
    "The money is missing. Sent from my savings account.",
    "Thank you so much!",
    "Hello there!",
    "a < b and c > d",
    "if a <b and c> d",
    "The <script> tag breaks the page.",
    "R&D at AT&T, see ?a=1&copy=2 and &notes;",
    "Pros:\n> light\n> cheap",
    "I waited\n> 5 days",
    "> only a quotation",
    "On 3 March 2024 your agent wrote: we will refund it. Nothing came.",
    "My flight at 10:30 is gone.\nFrom: London\nTo: Paris\nDate: 3 May",
    "می\u200cخواهم",
    "👩\u200d👩\u200d👧 ❤\ufe0f\u200d🔥",
    "",
]


def read_case(name):
    with (CASES / name).open(encoding="utf-8", newline="") as file:
        return [row["text"] for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def sentiment_model():
    return Model.load("sentiment")


@pytest.mark.parametrize("template", LETTERS + REPLIES)
def test_clean_text_keeps_only_the_body(template):
    assert clean_text(template.format(BODY)).strip() == BODY


def test_clean_text_removes_a_notice_with_a_heading_directly_below_the_name():
    assert clean_text(f"{BODY}\nSaludos,\nAna\nAVISO LEGAL: Sus datos serán tratados conforme al Reglamento.") == BODY


@pytest.mark.parametrize("text", CONTENT)
def test_clean_text_leaves_content_unchanged(text):
    assert clean_text(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("don&amp;#39;t", "don't"),
        ("très mau\u00advais", "très mauvais"),
        ("ter\u00adri\u200bble\ufeff", "terrible"),
        ("<style>p {color: red}</style><p>x < y, <b>not</b> <ana@example.com></p>", "x < y, not <ana@example.com>"),
        ("one<br>two<!-- hidden -->", "one\ntwo"),
        ("**Not** [good](https://example.com/a), [b]no[/b]", "Not good, no"),
    ],
)
def test_clean_text_reduces_markup_to_displayed_text(text, expected):
    assert clean_text(text).strip() == expected


def test_clean_text_keeps_thanks_that_are_the_only_content():
    assert clean_text("Hi Ana,\nThank you so much!\nKind regards,\nJo\n\n> Your refund is late") == "Thank you so much!"


@pytest.mark.parametrize(
    "sentence",
    [
        "I hope you can unblock it.",
        "Thanks for nothing.",
        "I paid in advance for the hotel.",
        "Thanks for losing my bag.",
        "Thanks for the terrible service.",
        "I have a question about fees.",
        "Great customer service.",
        "I have not had a reply.",
    ],
)
def test_clean_text_keeps_content_that_resembles_a_pleasantry(sentence):
    body = f"{sentence} {BODY} {sentence}"
    assert clean_text(f"Hello, {body} Regards, Jo") == body


@pytest.mark.parametrize(
    "body",
    [
        f"{BODY} Terrible service, Acme",
        f"{BODY} It was in Paris, France",
        "I need these:\nNew Card\nBank Statement",
        "The app shows\nError Code 500\nPayment Failed",
        "A strange mail came.\nThe sender of the message wants confidential data. Is it fraud?",
    ],
)
def test_clean_text_keeps_content_that_resembles_a_signature(body):
    assert clean_text(f"Hello,\n{body}") == body


@pytest.mark.parametrize("title", ["--- Forwarded message ---", "Begin forwarded message:"])
def test_clean_text_keeps_a_forwarded_message_below_a_signature(title):
    headers = "From: Jo <jo@example.com>\nDate: 3 May 10:02\nSubject: Card"
    assert clean_text(f"See below.\nRegards,\nAna\n\n{title}\n{headers}\n\n{BODY}").endswith(BODY)


@pytest.mark.parametrize("postscript", ["P.S. The app crashes.", "Also the app crashes.", "Is the fee refundable?"])
def test_clean_text_keeps_a_postscript(postscript):
    cleaned = clean_text(f"Hello,\n{BODY}\nRegards,\nJo\n{postscript}")
    assert cleaned.startswith(BODY) and cleaned.endswith(f"\n{postscript}")


def test_clean_text_removes_the_signature_above_a_postscript():
    assert clean_text(f"{BODY}\nRegards,\nJo\nP.S. The app crashes.") == f"{BODY}\nP.S. The app crashes."


@pytest.mark.parametrize("greeting", ["Hi team,", "Saludos,"])
def test_clean_text_keeps_a_subject_above_the_greeting(greeting):
    assert clean_text(f"Card declined\n{greeting}\n{BODY}\nRegards,\nJo") == f"Card declined\n{BODY}"


@pytest.mark.parametrize("opening", ["Dear team,\nI hope you are well.\n", ""])
def test_clean_text_keeps_the_middle_of_a_long_message(opening):
    body = " ".join([BODY, "Thanks.", "The app crashes."] * 100)
    assert clean_text(f"{opening}{body}\nKind regards,\nAna Ruiz") == body


@pytest.mark.parametrize(
    "text",
    [
        "Hello, I hope the move went smoothly. {} Shout if you need more from me. Cheers, Dom",
        "Hallo, ich hoffe, der Umzug ist gut gelaufen. {} Ich wäre für eine kurze Nachricht sehr dankbar. Gruß, Uwe",
        "Estimada Sra. Rey:\nEspero que haya tenido buenas vacaciones.\n{}\nLe agradezco su ayuda.\nUn saludo,\nEva",
        "Olá, desculpem escrever a esta hora. {} Não há pressa. Um abraço, Rui",
        "Hej! Hoppas att ni haft en skön sommar. {} Tack snälla! Hälsningar, Elin",
    ],
)
def test_clean_text_removes_small_talk_that_no_template_lists(text):
    assert clean_text(text.format(BODY)) == BODY


def test_clean_text_keeps_small_talk_in_a_text_without_a_formula():
    text = "Thanks to the update, my card was declined twice. Let me know"
    assert clean_text(text) == text


def test_clean_text_keeps_the_body_of_a_forwarded_message():
    text = f"FYI\n--- Forwarded message ---\nFrom: Jo <jo@example.com>\nDate: 3 May 10:02\nSubject: Card\n\n{BODY}"
    assert clean_text(text).split() == ["FYI", "Card", *BODY.split()]


FRAGMENTS = sorted({piece for text in LETTERS + REPLIES + CONTENT for piece in text.replace("\n", " \n ").split(" ")})


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*FRAGMENTS, *[" "] * 100]) | st.text(max_size=2), max_size=30).map("".join))
def test_clean_text_with_offsets_maps_each_character_to_its_source(text):
    cleaned, offsets = clean_text_with_offsets(text)
    assert cleaned == clean_text(text)
    assert offsets == sorted(offsets)
    for character, offset in zip(cleaned, offsets, strict=True):
        assert character in (text[offset], *"\n\f> ") or text[offset] == "&"


@pytest.mark.parametrize("name", ["quoted-reply.csv", "html-entities.csv"])
def test_predict_labels_wrapped_complaints_negative(sentiment_model, name):
    assert {prediction.label for prediction in sentiment_model.predict(read_case(name))} == {"negative"}


def test_predict_detects_the_language_of_the_reply(sentiment_model):
    predictions = sentiment_model.predict(read_case("quoted-reply.csv"))
    assert [prediction.lang for prediction in predictions] == ["en", "de", "fr"]


def test_encoder_without_clean_text_reads_the_whole_text(sentiment_model):
    encoder, text = sentiment_model.encoder, LETTERS[0].format(BODY)
    verbatim_encoder = type(encoder)(replace(encoder.spec, clean_text=EncoderSpec().clean_text), encoder.space)
    assert verbatim_encoder.encode([text], ["en"]).texts.tolist() == [text]


def test_contributions_align_with_the_uncleaned_text(sentiment_model):
    body = "The lamp is terrible."
    text = f"Hi team,\n{body}\nKind regards,\nAna"
    expected = compute_contributions(sentiment_model, body, find_word_spans(body), "negative", "en")
    weights = compute_contributions(sentiment_model, text, find_word_spans(text), "negative", "en")
    assert weights == pytest.approx([0] * 3 + expected + [0] * 4, abs=1e-4)
