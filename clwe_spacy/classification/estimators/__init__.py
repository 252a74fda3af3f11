"""scikit-learn estimators. Each is a dataclass, whose generated `__init__` has the signature that cloning needs."""

from clwe_spacy.classification.estimators.classifier import TextClassifier
from clwe_spacy.classification.estimators.regressor import TextRegressor
from clwe_spacy.classification.estimators.vectorizer import TextVectorizer

__all__ = ["TextClassifier", "TextRegressor", "TextVectorizer"]
