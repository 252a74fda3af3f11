"""Render docs/api.md from the signatures and docstrings of the public names."""

import ast
import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import clwe_spacy

# Each section's title, the page that explains it, and its names.
SECTIONS = {
    (
        "Records",
        "convert.md",
    ): "Record read write to_docs split sample_records inspect inspection_report inspection_figures",
    ("Transcripts", "transcripts.md"): "read_tiers read_textgrid",
    ("Rules and raters", "relabel.md"): "label label_docs rule_set Verdict compare pseudonymise_records",
    ("Labelling", "teach.md"): "review teach suggest audit search cluster_records",
    ("Models", "train.md"): "train Model evaluate evaluation_report evaluation_figures annotate annotate_to",
    ("Estimators", "sklearn.md"): "TextClassifier TextRegressor TextVectorizer",
    ("Spaces", "align.md"): (
        "Space similarity align assess export read_vectors read_dictionary alignment_report alignment_figures"
    ),
    ("Lexicons", "lexicons.md"): (
        "Lexicon read_lexicon carry_lexicon grow_lexicon induce_lexicon evaluate_lexicon "
        "summarise summary_report summary_figures"
    ),
    ("Errors", "reference.md"): "ClweError ClweWarning",
}
# The methods and properties that are public. The others serve the package's own modules, and may change.
MEMBERS = {
    "Record": "own_text utterance columns utterances is_given number copy to_dict",
    "Model": "load from_labels predict explain limited configured has_seen save task labels multi_label space info",
    "TextClassifier": "fit predict predict_proba score",
    "TextRegressor": "fit predict score",
    "TextVectorizer": "transform",
    "Space": "translate vectors save languages pivot",
    "Lexicon": "save",
}
_SECTION_TITLES = {"Args": "Parameters"} | {name: name for name in ("Attributes", "Returns", "Yields", "Raises")}
_NOT_CONSTRUCTED = ("Model",)  # users get these from functions
_MAX_SIGNATURE_LENGTH = 110  # characters; a longer signature gets a line for each parameter

_INTRODUCTION = """\
<!-- Generated from the docstrings by `python docs/scripts/update.py api`. Edit those, and not this page. -->

# Python API

Import every name from `clwe_spacy`, as in `from clwe_spacy import read`. The examples leave that line out, and run in
a clone's root directory. The spaCy pipes are in [Use in spaCy](spacy.md), and the terms in the [glossary](glossary.md).

| In a signature | Stands for |
|---|---|
| `Records` | A file or directory, or a list of them; Records, dicts or Docs; a pandas or polars frame |
| `Models` | A `Model`, a model's directory, `"topic"`, `"sentiment"` or `"humour"`; or a list of these |
| `Space \\| PathLike \\| None` | A `Space`, a space's directory, or None for the bundled space or the model's own |
| `Languages` | A language, several such as `"de,fr"` to detect among, or a list with one for each text |
| `Rules` | A rule set's name or TOML file, a [`rule_set`](#rule_set), or a list of functions |
| `LexiconSource` | A `Lexicon`, its file or files, or a dict of scores |
| `Dictionary` | A file of word pairs, or a list of them |
| `Text` | A spaCy Doc, Span or Token |
| `Matrix` | A NumPy array |
| `PathLike` | A string or a `pathlib.Path` |
| `**options` | Options of [`read`](#read), such as `lang="fr"`, unless the text says otherwise |
"""


def get_public_members(name: str) -> dict[str, Any]:
    """Return the public members of the class `name` by qualified name; an empty dict for a function."""
    owner = getattr(clwe_spacy, name)
    return {f"{name}.{member}": getattr(owner, member) for member in MEMBERS.get(name, "").split()}


def _parse_definition(item: Any) -> Any:
    """Return the syntax tree of `item`, in which type aliases keep their short names."""
    return ast.parse(textwrap.dedent(inspect.getsource(item))).body[0]


def _format_parameter(name: str, annotation: ast.expr | None, default: ast.expr | None) -> str:
    typed = f"{name}: {ast.unparse(annotation)}" if annotation else name
    return f"{typed} = {ast.unparse(default)}" if default else typed


def _format_parameters(item: Any) -> list[str]:
    if dataclasses.is_dataclass(item):
        owners = [owner for owner in reversed(item.__mro__) if "__dataclass_fields__" in vars(owner)]
        fields = [node for owner in owners for node in _parse_definition(owner).body if isinstance(node, ast.AnnAssign)]
        defaults = [ast.Constant(...) if isinstance(node.value, ast.Call) else node.value for node in fields]
        return [
            "*" if node.target.id == "_" else _format_parameter(node.target.id, node.annotation, value)
            for node, value in zip(fields, defaults, strict=True)
        ]
    arguments = _parse_definition(item.__init__ if inspect.isclass(item) else item).args
    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults
    positional = zip(arguments.args, defaults, strict=True)
    parameters = [
        _format_parameter(argument.arg, argument.annotation, value)
        for argument, value in positional
        if argument.arg not in ("self", "cls")
    ]
    if arguments.vararg or arguments.kwonlyargs:
        parameters.append(f"*{arguments.vararg.arg}" if arguments.vararg else "*")
    keyword_only = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    parameters += [_format_parameter(argument.arg, argument.annotation, value) for argument, value in keyword_only]
    return parameters + ([f"**{arguments.kwarg.arg}"] if arguments.kwarg else [])


def _format_signature(name: str, item: Any) -> str:
    if inspect.isclass(item) and issubclass(item, Exception):
        return f"class {name}({item.__base__.__name__})"
    if name in _NOT_CONSTRUCTED:
        return f"class {name}"
    returns = None if inspect.isclass(item) else _parse_definition(item).returns
    start, end = f"{'class' if inspect.isclass(item) else 'def'} {name}(", ")"
    end += f" -> {ast.unparse(returns)}" if returns else ""
    parameters = _format_parameters(item)
    if len(line := start + ", ".join(parameters) + end) <= _MAX_SIGNATURE_LENGTH:
        return line
    return "\n".join([start, *(f"    {parameter}," for parameter in parameters), end])


def _render_paragraph(paragraph: str) -> str:
    """Convert a docstring's `paragraph` to Markdown: an example to a code block, a Google-style section to a list."""
    if paragraph.startswith(">>>"):
        return f"```pycon\n{paragraph}\n```"
    heading, _, body = paragraph.partition(":\n")
    if heading not in _SECTION_TITLES:
        return paragraph
    items = [" ".join(item.split()) for item in re.split(r"\n(?=\S)", textwrap.dedent(body))]
    title = f"**{_SECTION_TITLES[heading]}**"
    if heading in ("Returns", "Yields"):
        return f"{title}: {' '.join(items)}"
    return "\n".join([title, "", *(re.sub(r"^([^:]+):", r"- `\1`:", item) for item in items)])


def _render_entry(name: str, item: Any, level: int) -> Iterator[str]:
    yield f"{'#' * level} `{name}`"
    if not isinstance(item, property):
        yield f"```py\n{_format_signature(name.rpartition('.')[2], item)}\n```"
    for paragraph in re.split(r"\n\n+", inspect.cleandoc(item.__doc__)):
        yield _render_paragraph(paragraph)


def render_api_page() -> str:
    index, entries = ["| Section | Names |", "|---|---|"], []
    for (title, page), names in SECTIONS.items():
        links = ", ".join(f"[`{name}`](#{name.lower()})" for name in names.split())
        index.append(f"| {title} | {links} |")
        entries += [f"## {title}", f"Explained in [{page}]({page})."]
        for name in names.split():
            entries += _render_entry(name, getattr(clwe_spacy, name), 3)
            for member, item in get_public_members(name).items():
                entries += _render_entry(member, item, 4)
    return "\n\n".join([_INTRODUCTION.rstrip(), "\n".join(index), *entries]) + "\n"
