"""Refit some lexical models of the bundled sentiment after a change to their material. The network stays as it is.

python pipelines/scripts/sentiment/refit_lexical.py BUNDLED LANG...

The lexical models of de, en and fr also learn reviews, so only build.py fits them.
"""

import sys
from pathlib import Path

from build import NETWORK_SCALE, add_lexical_models, build_datasets, generate_training_examples
from messages import list_languages
from teacher import ReplayTeacher

import clwe_spacy
from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES, Calibration

_REVIEW_LANGUAGES = {"de", "en", "fr"}


def main(bundled_directory: Path, languages: list[str]) -> None:
    """Replace the lexical model of each of `languages` in `bundled_directory`/sentiment."""
    supported = set(list_languages()) - _REVIEW_LANGUAGES
    if not languages or not supported.issuperset(languages):
        sys.exit(f"expected languages among {' '.join(sorted(supported))}, got {languages}")
    directory = bundled_directory / "sentiment"
    model = clwe_spacy.Model.load(directory, space=clwe_spacy.Space(bundled_directory / "space")).clone()
    bias = model.manifest.calibrations[OTHER_LANGUAGES].bias
    # The teacher is the network alone, so the result does not depend on the previous lexical models.
    teacher_model = model.clone()
    teacher_model.manifest.calibrations |= dict.fromkeys(languages, Calibration([NETWORK_SCALE, 0.0], bias))
    _, data = build_datasets(model, generate_training_examples([], ReplayTeacher(teacher_model), languages))
    add_lexical_models(model, data, bias)
    model.save(directory, with_space=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
