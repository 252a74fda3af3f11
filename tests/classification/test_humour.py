"""The laugh from which a label is derived must not leak into the model's input."""

from dataclasses import replace

import numpy as np
import pytest

import clwe_spacy
from clwe_spacy import Record
from clwe_spacy.encoders.aligned import AlignedEncoder
from clwe_spacy.encoders.encoder import EncoderSpec
from clwe_spacy.records.dialogue_context import iter_with_context
from clwe_spacy.vectors.space import get_shared_space

OPENING = [
    ("A", 0, 2, "wir brauchen eine Küche <laughter/>"),
    ("B", 3, 5, "und ein großes Sofa"),
    ("A", 6, 9, "die Katze zahlt auch Miete"),
]
CLOSING = [("A", 20, 22, "dann noch ein Bad")]
WITHOUT_LAUGH = OPENING + CLOSING
# The same words, with the third utterance made humorous in each possible way.
WITH_LAUGH = {
    "a removed laugh": [*OPENING, ("B", 7, 12, "<laughter/>"), *CLOSING],
    "a merged answer": [*OPENING, ("B", 9.5, 11, "<laughter> na klar </laughter>"), *CLOSING],
    "a longer duration": [*OPENING[:2], ("A", 6, 15, "die Katze zahlt auch Miete <laughter/>"), *CLOSING],
    "a neighbour's label": [
        OPENING[0],
        ("B", 3, 8, "und ein großes Sofa <laughter/>"),
        OPENING[2],
        ("B", 8.5, 10, "<laughter/>"),
        *CLOSING,
    ],
}


def read_dialogue(rows, directory):
    lines = (f"wg,{speaker},{start},{end},{text}\n" for speaker, start, end, text in rows)
    (directory / "wg.csv").write_text("dialogue,speaker,start,end,text\n" + "".join(lines), encoding="utf-8")
    return list(clwe_spacy.read(directory / "wg.csv", lang="de", markup="duel"))


def encode_model_inputs(records, mode):
    encoder, inputs_by_start = AlignedEncoder(EncoderSpec(context=mode), get_shared_space(None)), {}
    for record, context in iter_with_context(records):
        encoded = encoder.encode([record.own_text], ["de"], [context])
        inputs_by_start[record.start] = encoded.ids.tolist(), encoded.stems.tolist(), encoded.contexts.round(5).tolist()
    return inputs_by_start


@pytest.mark.parametrize("mode", ["words", "laughter"])
@pytest.mark.parametrize("leak", WITH_LAUGH)
def test_model_input_excludes_the_labelling_laugh(tmp_path, leak, mode):
    neutral, humorous = (
        list(clwe_spacy.label(read_dialogue(rows, tmp_path))) for rows in (WITHOUT_LAUGH, WITH_LAUGH[leak])
    )
    assert [records[2].labels["humour"] for records in (neutral, humorous)] == ["non-humorous", "humorous"]
    before, after = encode_model_inputs(neutral, mode), encode_model_inputs(humorous, mode)
    assert before[6] == after[6]
    assert (before[20] == after[20]) == (
        mode == "words" and leak != "a merged answer"
    )  # earlier laughter is valid context


def test_laughter_rates_count_the_utterances_that_earlier_laughs_followed(tmp_path):
    contexts = [context for _, context in iter_with_context(read_dialogue(WITH_LAUGH["a removed laugh"], tmp_path))]
    assert contexts[2]["laughter_rates"] == {"all": [1, 2], "speaker": [1, 1]}
    assert contexts[-1]["laughter_rates"] == {"all": [2, 3], "speaker": [2, 2]}


@pytest.mark.parametrize(
    ("laugh", "expected"),
    [
        (("B", 5.5, 7, "<laughter/>"), True),
        (("B", 6, 7, "<laughter/>"), False),
        (("B", 5.5, 7, "ja <laughter/>"), False),
    ],
)
def test_context_overlaps_only_a_laugh_that_certainly_began_earlier(tmp_path, laugh, expected):
    *_, (_, context) = iter_with_context(read_dialogue([*OPENING[:2], laugh, OPENING[2]], tmp_path))
    assert context["overlaps_laughter"] == expected


@pytest.mark.parametrize(
    ("utterance", "expected"),
    [
        (("B", 4, 6, "ja gut <laughter/>"), [["B", 0]]),
        (("B", 4, 7, "<laughter/> ja gut"), [["B", 0]]),
        (("B", 4, 7, "ja gut <laughter/>"), []),
        (("B", 6, 6, "<laughter/> ja gut"), []),
    ],
)
def test_context_lists_only_marks_that_certainly_precede_the_utterance(tmp_path, utterance, expected):
    *_, (_, context) = iter_with_context(read_dialogue([utterance, OPENING[2]], tmp_path))
    assert context["laughter"] == expected


def test_context_includes_chat_messages_of_the_same_minute(tmp_path):
    messages = ("Ann: my cat pays the rent", "Bo: haha", "Ann: in mice")
    (tmp_path / "chat.txt").write_text("".join(f"12/03/2024, 18:02 - {message}\n" for message in messages))
    contexts = [context for _, context in iter_with_context(clwe_spacy.label(tmp_path / "chat.txt"))]
    assert [(context["earlier"], context["laughter"]) for context in contexts] == [
        ([], []),
        ([["Ann", "my cat pays the rent"]], [["Bo", 1.0]]),
    ]


@pytest.mark.parametrize(("last_start", "expected"), [(300, [150, 150]), (0.5, [0, 0])])
def test_laughter_rates_count_all_earlier_utterances_and_no_later_one(last_start, expected):
    records = [
        Record("ja", meta={"dialogue": "d", "speaker": "A", "start": start, "end": start + 0.5, "laughter": True})
        for start in [*range(1, 151), last_start]
    ]
    *_, (_, context) = iter_with_context(records)
    assert context["laughter_rates"] == {"all": expected, "speaker": expected}


@pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")
def test_labelling_preserves_contexts(data):
    paths = [
        data / "DUEL" / "de" / "transcriptions_annotations" / "r1",
        data / "DUEL" / "fr" / "transcriptions_annotations" / "r2",
    ]
    raw_contexts = {record.id: context for record, context in iter_with_context(clwe_spacy.read(paths))}
    labelled_contexts = {record.id: context for record, context in iter_with_context(clwe_spacy.label(paths))}
    assert len(labelled_contexts) > 1000 and labelled_contexts == {key: raw_contexts[key] for key in labelled_contexts}


@pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")
@pytest.mark.slow
def test_roc_auc_is_above_chance_only_for_true_labels(data):
    german, french = (
        list(clwe_spacy.label([data / "DUEL" / lang / "transcriptions_annotations" / f"r{pair}" for pair in pairs]))
        for lang, pairs in (("de", range(1, 5)), ("fr", range(1, 6)))
    )
    rng = np.random.default_rng(0)

    def shuffle_labels(records):
        return [
            replace(record, labels=records[index].labels)
            for record, index in zip(records, rng.permutation(len(records)), strict=True)
        ]

    def compute_auc(train_records, test_records):
        model = clwe_spacy.train(train_records, task="humour", architecture="linear", context="laughter")
        return clwe_spacy.evaluate(test_records, model)["humour"]["roc_auc"]

    assert compute_auc(german, french) > 0.65
    assert compute_auc(shuffle_labels(german), shuffle_labels(french)) == pytest.approx(0.5, abs=0.03)
