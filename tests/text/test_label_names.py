"""Label names that differ only by typing."""

import pytest

from clwe_spacy.text.label_names import normalize_label


@pytest.mark.parametrize(
    "variant",
    ["food!", "Food?!", "food !", "¡food!", "food…", "food！", '"food!"', "(food)", "[food].", "**food**", "- food"],
)
def test_normalize_label_ignores_decoration(variant):
    assert normalize_label(variant) == "food"


@pytest.mark.parametrize(
    "labels",
    [
        ["C", "C++", "C#"],
        ["5", "5*", "5+", "-5", "<5", "5%", ".5", "5!"],
        ["A", "A+", "A-", "A*"],
        ["?", "??", "!", "!?", ".", "...", "*", "**", "***"],
        ["NET", ".NET"],
        ["(0, 5)", "[0, 5]"],
        ["food", "food (cold)", "!food"],
    ],
)
def test_normalize_label_keeps_symbols_that_distinguish_labels(labels):
    assert len(set(map(normalize_label, labels))) == len(labels)
