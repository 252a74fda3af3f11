"""Task kinds: single-label, multi-label and regression. To add a kind, subclass `Task` and add it to `TASKS`."""

from clwe_spacy.classification.tasks.multi_label import MultiLabelTask
from clwe_spacy.classification.tasks.regression import RegressionTask
from clwe_spacy.classification.tasks.single_label import SingleLabelTask
from clwe_spacy.classification.tasks.task import Task

TASKS: dict[str, type[Task]] = {cls.kind: cls for cls in (SingleLabelTask, MultiLabelTask, RegressionTask)}
