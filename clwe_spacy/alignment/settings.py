"""The methods and settings of `align`, and the limits that several of its modules share."""

from dataclasses import dataclass

from clwe_spacy.core.settings import make_bounded_field

METHODS = {
    "auto": "self-learning from the best available seeds, then retrofitting of frequent words",
    "unsupervised": "the same without seeds; it does not use spelling",
    "self-learning": "self-learning only: a purely linear map",
    "contrastive": "self-learning, then contrastive refinement (Li et al. 2022)",
    "adversarial": "adversarial training, then Procrustes refinement (Conneau et al. 2018); orthogonal",
    "orthogonal": "Procrustes on the seeds; preserves monolingual cosines",
    "least-squares": "regression on the seeds (Mikolov et al. 2013)",
    "cca": "canonical correlation on the seeds (Faruqui and Dyer 2014)",
    "max-margin": "ranking loss on the seeds (Lazaridou et al. 2015)",
    "rcsls": "relaxed CSLS loss on the seeds (Joulin et al. 2018)",
}
SEEDLESS_METHODS = ("unsupervised", "adversarial")
# These two only reject empty input. The verdict says whether the input was sufficient.
MIN_SEED_COUNT = 3
MIN_TABLE_WORDS = 10
SMALL_TABLE_WORDS = 8000  # a smaller table leaves too few words after fitting for a reliable verdict
DEFAULT_TEACHER = "sentence-transformers/LaBSE"  # 109 languages; 4 points above mpnet on topic classification
DEFAULT_TEACHER_ROWS = 20_000  # of a table that is built from a word list
MIN_EVIDENCE = 0.05  # lower values are chance: random and shuffled tables reach 0.03
GOOD_EVIDENCE = 0.1  # from this value on, most frequent words are translated correctly


@dataclass(frozen=True)
class AlignSettings:
    """The values of `--set`. Those from `axes` on belong to the adversarial method, and are scaled down for a CPU."""

    frequent: int = make_bounded_field(20_000, ge=MIN_TABLE_WORDS)  # words per language among which pairs are induced
    rounds: int = make_bounded_field(-1, ge=-1)  # of refinement; -1 selects the method's default
    attempts: int = make_bounded_field(6, ge=1)  # restarts of an unsupervised or adversarial initialisation
    pull: float = make_bounded_field(0.2, ge=0)  # the first step size of retrofitting; 0 disables it
    balanced: bool = True  # refine rotations on whitened vectors, unlike the thesis
    anchors: int = make_bounded_field(14_000, ge=MIN_TABLE_WORDS)  # a teacher's candidate translations
    axes: int = make_bounded_field(50, ge=1)  # principal axes that adversarial training uses
    hidden: int = make_bounded_field(256, ge=1)
    batch: int = make_bounded_field(128, ge=1)
    discriminator_words: int = make_bounded_field(10_000, ge=MIN_TABLE_WORDS)
    discriminator_steps: int = make_bounded_field(1, ge=1)
    epochs: int = make_bounded_field(4, ge=1)
    epoch_steps: int = make_bounded_field(2500, ge=1)
    learning_rate: float = make_bounded_field(1.5, gt=0)
