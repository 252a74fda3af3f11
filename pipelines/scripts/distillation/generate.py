"""Sample English sentences like users' texts from a small language model. It takes a few minutes on a GPU.

Usage: python generate.py WORDNET OUTPUT [--model NAME] [--batches N]

WORDNET is the data directory of WordNet 3.0. OUTPUT gets one distinct sentence per line.
"""

import random
import tomllib
from argparse import ArgumentParser
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from clwe_spacy import Space

MODEL_NAME = "HuggingFaceTB/SmolLM2-360M-Instruct"  # Apache-2.0
PROMPTS = tomllib.loads(Path(__file__).with_name("prompts.toml").read_text(encoding="utf-8"))
EXAMPLES_PER_PROMPT = 2
NEW_TOKEN_COUNT = 80  # about five sentences
TOP_K = 100  # with a temperature of 1, varied but still grammatical
SENTENCE_LENGTHS = range(10, 200)  # characters
SUBJECT_RANKS = slice(200, 14_000)  # of English words; earlier ones are mostly function words
MIN_SUBJECT_LENGTH = 4  # WordNet's shorter nouns are mostly abbreviations


def list_subjects(wordnet_directory: Path) -> list[str]:
    """Return frequent English nouns."""
    lines = (wordnet_directory / "index.noun").read_text(encoding="latin-1").splitlines()
    nouns = {line.partition(" ")[0] for line in lines}
    return [word for word in Space()["en"].words[SUBJECT_RANKS] if word in nouns and len(word) >= MIN_SUBJECT_LENGTH]


def build_prompt(tokenizer, words: list[str], rng: random.Random) -> str:
    """Return a request for a list, followed by the first lines of its answer."""
    kind = rng.choice(PROMPTS["kinds"])
    lines = "".join(f"- {example}\n" for example in rng.sample(kind["examples"], EXAMPLES_PER_PROMPT))
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": kind["request"]}]
    template = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True) + lines + "-"
    return template.format(
        service=rng.choice(PROMPTS["services"]), device=rng.choice(PROMPTS["devices"]), word=rng.choice(words)
    )


def split_sentences(completion: str) -> list[str]:
    """Return the items of the list `completion`, without the last, which may be truncated."""
    items = (item.strip(' "*\n') for item in completion.split("\n-")[:-1])
    return [item for item in items if len(item) in SENTENCE_LENGTHS and "\n" not in item]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("wordnet", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", default=MODEL_NAME)
    parser.add_argument("--batches", type=int, default=13)
    parser.add_argument("--batch-size", type=int, default=1396)
    args = parser.parse_args()
    torch.manual_seed(0)
    rng, words, sentences = random.Random(0), list_subjects(args.wordnet), {}
    device, dtype = ("cuda", torch.bfloat16) if torch.cuda.is_available() else ("cpu", torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(args.model, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=dtype).to(device)
    for _ in range(args.batches):
        prompts = [build_prompt(tokenizer, words, rng) for _ in range(args.batch_size)]
        inputs = tokenizer(prompts, return_tensors="pt", padding=True).to(device)
        outputs = model.generate(**inputs, max_new_tokens=NEW_TOKEN_COUNT, do_sample=True, top_k=TOP_K)
        for completion in tokenizer.batch_decode(outputs[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True):
            sentences |= dict.fromkeys(split_sentences(completion))
        args.output.write_text("\n".join(sentences), encoding="utf-8")
        print(f"{len(sentences):,} sentences", flush=True)


if __name__ == "__main__":
    main()
