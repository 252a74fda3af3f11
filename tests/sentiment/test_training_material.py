import re
import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "pipelines" / "scripts" / "sentiment" / "messages.py"))


@pytest.mark.parametrize("lang", SCRIPT["list_languages"]())
def test_generator_fills_every_slot_and_choice(lang):
    generator = SCRIPT["MessageGenerator"](lang)
    texts = [example.text for example in (*generator.generate_messages(), *generator.generate_framed_words())]
    assert len(texts) > 500
    patterns = (generator.generate_homographs(), generator.generate_requests(), generator.generate_answered_questions())
    texts += [example.text for examples in (*patterns, generator.generate_non_answers()) for example in examples]
    assert [text for text in texts if re.search(r"[{|}]|<[a-z]+>", text)] == []


@pytest.mark.parametrize("lang", SCRIPT["list_languages"]())
def test_material_has_frames_for_every_slot(lang):
    generator = SCRIPT["MessageGenerator"](lang)
    for slot in ("<adjective>", "<noun>"):
        assert "xyz" in generator.frame_word("xyz", "good", negated=True, slot=slot).text.lower()


def test_negative_answer_inverts_the_question():
    labels = {
        example.text.lower().rstrip(".!"): SCRIPT["LABELS"][example.target.index(max(example.target))]
        for example in SCRIPT["MessageGenerator"]("en").generate_answered_questions()
    }
    assert {label for text, label in labels.items() if text.endswith("again? no")} == {"negative"}
    assert {label for text, label in labels.items() if text.endswith("problems? no")} == {"positive"}


def test_cue_is_neutral_and_favours_one_polarity():
    targets = {example.text: example.target for example in SCRIPT["MessageGenerator"]("ru").generate_cues()}
    negative, neutral, positive = targets["вместо"]
    assert neutral > negative > positive
    negative, neutral, positive = targets["всегда"]
    assert neutral > positive > negative
