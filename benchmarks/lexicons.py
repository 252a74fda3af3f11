"""Lexicons, distant labels, aspects and summaries. The peer is the tokenizer, as a lower bound."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Job, Prepared, Run, Setting, clwe, python

import clwe_spacy

TERMS = ["film", "acteur", "histoire", "livre", "auteur", "album", "voix", "prix"]
SEEDS = ("--positive", "bon,excellent,superbe", "--negative", "mauvais,nul,décevant")


def prepare_tokenizer(texts: list[str]) -> Run:
    import spacy

    nlp = spacy.blank("fr")
    return lambda: deque(nlp.pipe(texts), 0)


def prepare_pipe(name: str, config: dict, texts: list[str]) -> Run:
    """Return a run of the pipe alone, over Docs that are already tokenised."""
    import spacy

    nlp = spacy.blank("fr")
    docs = list(nlp.pipe(texts))
    nlp.add_pipe(name, config=config)
    nlp("Voici une phrase.")
    return lambda: deque(nlp.pipe(docs), 0)


def jobs(setting: Setting) -> Iterator[Job]:
    reviews, lexicon, output_path = (setting.scratch / name for name in ("fr.jsonl", "fr.tsv", "out.tsv"))
    afinn: Path = setting.data / "afinn" / "AFINN-en-165.txt"
    records = list(clwe_spacy.read(setting.data / "cls-acl10-unprocessed.tar.gz", lang="fr", split="test"))
    clwe_spacy.write(records, reviews)
    carry = partial(clwe, "lexicon", "carry", afinn, "--from", "en", "--to", "fr", "-o")
    carry(lexicon)()

    texts, config = [record.text for record in records], {"lexicon": str(lexicon)}
    size = f"{len(texts):,} reviews"
    tokenizer = ("spaCy's tokenizer", Prepared(partial(prepare_tokenizer, texts)))
    for name, extra_config in (("clwe_lexicon", {}), ("clwe_aspects", {"terms": TERMS})):
        yield f"`{name}`, {size}", Prepared(partial(prepare_pipe, name, config | extra_config, texts)), *tokenizer

    comparison_run = Prepared(partial(prepare_pipe, "clwe_comparisons", {"terms": TERMS}, texts))
    yield f"`clwe_comparisons`, {size}", comparison_run, *tokenizer

    import_baseline = ("`import spacy`", python("-c", "import spacy"))
    yield "`clwe lexicon carry`, AFINN", carry(output_path), *import_baseline
    yield "`clwe lexicon grow`", clwe("lexicon", "grow", "--lang", "fr", *SEEDS, "-o", output_path), *import_baseline
    yield f"`clwe lexicon induce`, {size}", clwe("lexicon", "induce", reviews, *SEEDS, "-o", output_path), *tokenizer
    yield f"`clwe lexicon evaluate`, {size}", clwe("lexicon", "evaluate", reviews, "--lexicon", lexicon), *tokenizer
    label = partial(clwe, "label", reviews, "--task", "guess", "-o", output_path)
    yield f"`clwe label --lexicon`, {size}", label("--lexicon", lexicon), *tokenizer
    convert_baseline = ("`clwe convert`", clwe("convert", reviews, "-o", output_path))
    for rules in ("stars", "cues"):
        yield f"`clwe label --rules {rules}`, {size}", label("--rules", rules), *convert_baseline
    terms = [f"--aspect={term}" for term in TERMS]
    summarise = clwe("summarise", reviews, "--lexicon", lexicon, *terms, "--by", "title", "-o", output_path)
    yield f"`clwe summarise`, {size}", summarise, *tokenizer
