"""The `clwe_lexicon` pipe."""

from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from clwe_spacy.components.doc_text import get_text
from clwe_spacy.components.opinions import OpinionPipe
from clwe_spacy.core.errors import ClweError
from clwe_spacy.corpus.spacy_docs.polarities import SpanValue, write_spans
from clwe_spacy.doc_annotations import read_annotations, write_annotations
from clwe_spacy.lexicons.aspects import TextOpinions
from clwe_spacy.records.record import BUILT_IN_LABELS
from labelling_rules.sentiment.opinions import classify_polarity


class LexiconSentiment(OpinionPipe):
    """Sets `doc._.polarity`, `doc._.predicted[task]`, `doc.cats`, and the opinions as `doc.spans[task]`."""

    def __init__(self, nlp: Language, name: str, task: str, **settings: Any) -> None:
        if task in (*BUILT_IN_LABELS, "clwe"):
            raise ClweError(
                f"task={task!r} belongs to another pipe, and the two would overwrite each other. "
                'Keep the default, and read doc._.predicted["lexicon"].'
            )
        super().__init__(nlp, name, task, **settings)

    def __call__(self, doc: Doc) -> Doc:
        task = self.spans_key
        label, polarity, values = None, None, []
        finder = self.get_finder(doc)  # may store the detected language, so it precedes `read_annotations`
        annotations = read_annotations(doc)
        is_first_pipe = annotations.setdefault("opinion_spans", task) == task
        if finder:
            analysis = TextOpinions(get_text(doc), finder)
            span_id = "" if is_first_pipe else task  # distinguishes two pipes' spans over the same tokens
            for opinion, weight in zip(analysis.opinions, analysis.weights, strict=True):
                start, end = analysis.tokens.get_char_range(opinion.start, opinion.end)
                values.append(SpanValue(start, end, classify_polarity(opinion.score), float(weight), span_id))
            polarity = analysis.polarity
            label = classify_polarity(polarity, self.margin) if abs(polarity) > self.margin else None
            doc.cats[f"{task}:positive"] = (1 + polarity) / 2
            doc.cats[f"{task}:negative"] = (1 - polarity) / 2
        write_spans(doc, task, values)
        annotations.setdefault("predicted", {})[task] = label
        if is_first_pipe:
            annotations["polarity"] = polarity
        write_annotations(doc, annotations)
        return doc
