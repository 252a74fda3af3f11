"""Train a text classifier in one language and use it in another.

Every public name is imported on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_MODULE_BY_NAME = {
    "ClweError": "core.errors",
    "ClweWarning": "core.errors",
    "Lexicon": "lexicons",
    "Model": "classification.models.model",
    "Record": "records.record",
    "Space": "vectors.space",
    "TextClassifier": "classification.estimators",
    "TextRegressor": "classification.estimators",
    "TextVectorizer": "classification.estimators",
    "Verdict": "corpus.labelling",
    "align": "alignment.build",
    "annotate": "inference.annotation",
    "annotate_to": "inference.annotation",
    "alignment_figures": "reports.alignment",
    "alignment_report": "reports.alignment",
    "evaluation_figures": "reports.evaluation",
    "evaluation_report": "reports.evaluation",
    "export": "vectors.export",
    "assess": "alignment.assessment",
    "audit": "active_learning.label_errors",
    "carry_lexicon": "lexicons.carrying",
    "cluster_records": "analysis.clustering",
    "compare": "analysis.comparison",
    "evaluate": "classification.evaluation.evaluator",
    "evaluate_lexicon": "lexicons.evaluation",
    "grow_lexicon": "lexicons.growing",
    "induce_lexicon": "lexicons.inducing",
    "inspect": "analysis.inspection",
    "inspection_figures": "reports.inspection",
    "inspection_report": "reports.inspection",
    "label": "corpus.labelling",
    "label_docs": "corpus.documents",
    "pseudonymise_records": "corpus.pseudonymisation.records",
    "read": "corpus.sources",
    "read_dictionary": "vectors.dictionary",
    "read_lexicon": "lexicons",
    "read_textgrid": "corpus.tiers",
    "read_tiers": "corpus.tiers",
    "read_vectors": "vectors.reading",
    "review": "reviewing.page",
    "rule_set": "corpus.labelling",
    "sample_records": "analysis.sampling",
    "search": "analysis.search",
    "similarity": "components.extensions",
    "split": "analysis.splitting",
    "suggest": "active_learning.suggestion",
    "summarise": "lexicons.summarising",
    "summary_figures": "reports.summary",
    "summary_report": "reports.summary",
    "teach": "reviewing.server",
    "to_docs": "corpus.documents",
    "train": "classification.training.train",
    "write": "corpus.outputs",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name in _MODULE_BY_NAME:
        value = getattr(import_module(f"clwe_spacy.{_MODULE_BY_NAME[name]}"), name)
        globals()[name] = value
        return value
    raise AttributeError(f"module 'clwe_spacy' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
