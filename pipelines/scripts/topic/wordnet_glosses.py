"""Reading WordNet 3.0's glosses, and finding the synsets below a noun."""

import re
from dataclasses import dataclass
from pathlib import Path

PARTS_OF_SPEECH = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
HYPONYM_POINTERS = ("~", "~i")
DOMAIN_TERM_POINTER = "-c"
POINTER = re.compile(r"(\S+) (\d{8}) ([nvar]) [0-9a-f]{4}")


@dataclass
class Synset:
    category: str  # the part of speech's letter and the number of its lexicographer file, such as "n05" for animals
    definition: str  # preceded by the synset's first word
    examples: list[str]
    pointers: list[tuple[str, str]]  # the symbol, and the key of the target synset


class WordNet:
    """The `synsets` in the data files of `directory`. A key is the part of speech's letter and the file offset."""

    def __init__(self, directory: Path) -> None:
        self.synsets: dict[str, Synset] = {}
        for name, letter in PARTS_OF_SPEECH.items():
            for line in read_entries(directory / f"data.{name}"):
                head, _, gloss = line.partition("|")
                offset, file_number, *_, word = head.split(maxsplit=5)[:5]
                self.synsets[letter + offset] = Synset(
                    letter + file_number,
                    f"{word.partition('(')[0].replace('_', ' ')}: {gloss.partition('; "')[0].strip()}",
                    re.findall(r'"([^"]+)"', gloss),
                    [(symbol, pos + target) for symbol, target, pos in POINTER.findall(head)],
                )
        entries = map(str.split, read_entries(directory / "index.noun"))
        self._offsets_by_noun = {fields[0]: fields[-int(fields[2]) :] for fields in entries}

    def find_descendants(self, sense: str) -> set[str]:
        """Return the keys of `sense`, such as "sport.1", of all its hyponyms, and of their domain terms."""
        noun, number = sense.split(".")
        pending, keys = ["n" + self._offsets_by_noun[noun][int(number) - 1]], set()
        while pending:
            pointers = self.synsets[key := pending.pop()].pointers
            keys |= {key, *(target for symbol, target in pointers if symbol == DOMAIN_TERM_POINTER)}
            pending += [target for symbol, target in pointers if symbol in HYPONYM_POINTERS]
        return keys


def read_entries(path: Path) -> list[str]:
    """Return the lines of `path` without the licence, whose lines are indented."""
    return [line for line in path.read_text(encoding="latin-1").splitlines() if not line.startswith(" ")]
