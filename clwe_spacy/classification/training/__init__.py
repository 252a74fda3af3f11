"""Model fitting, shared by `clwe train`, the scikit-learn estimators and `spacy train`."""
