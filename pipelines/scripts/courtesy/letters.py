"""Compose messages whose body is known: a greeting and small talk, content, and a signature."""

import random
import re
from collections.abc import Sequence
from itertools import accumulate
from string import ascii_lowercase

from material import CHOICE, SLOT, Templates

_UNSPACED_LANGUAGES = ("ja", "zh")
_ZIPF_OFFSET = 3  # a word's frequency is inverse to its rank plus this
_FUNCTION_WORD_COUNT = 200  # the most frequent words, which are neither names nor subjects
_FINAL_PUNCTUATION = tuple(".!?。！？؟۔।")
_INVERTED_MARKS = {"?": "¿", "!": "¡"}  # Spanish, and often omitted
_CHAT_PUNCTUATION = re.compile(r"[.,!?:]+(?!\S)")

type Letter = tuple[str, str, str]  # what precedes the body, the body, and what follows it


class LetterGenerator:
    """Generates messages in `lang`. Each number in its methods is the probability or weight of a stylistic choice.

    Args:
        lang: The language code.
        templates: The templates of `lang`, with the English and the shared ones for keys that it lacks.
        corpora: Lists of sentences of content, beside the templates under `requests`.
        words: The words of `lang`, most frequent first.
    """

    def __init__(self, lang: str, templates: Templates, corpora: list[list[str]], words: Sequence[str]) -> None:
        self._templates, self._corpora, self._words = templates, corpora, words
        self._lang, self._random = lang, random.Random(lang)
        self._space = "" if lang in _UNSPACED_LANGUAGES else " "
        self._word_weights = list(accumulate(1 / (rank + _ZIPF_OFFSET) for rank in range(len(words))))

    def generate_letter(self) -> Letter:
        """Return a message, or with some probability a text that is all body."""
        kind = self._pick({"plain": 22, "formula": 1, "thanks": 2, "afterthought": 3, "ordinary": 76})
        line_break = self._pick({"\n": 28, "\n\n": 18, " ": 54})
        if kind == "plain":
            letter = "", self._generate_body(line_break), ""
        elif kind == "formula":
            letter = "", self._generate_greeting() if self._flip(0.5) else self._generate_sentence("thanks"), ""
        elif kind == "thanks":
            signature = self._generate_signature(line_break) if self._flip(0.6) else ""
            letter = self._generate_greeting() + line_break, self._generate_sentence("thanks"), signature
        elif kind == "afterthought" and self._templates["afterthoughts"] and line_break == " ":
            # On a line of its own it resembles a footer, so there the prefilter's rule finds it.
            afterthought = f" {self._fill('afterthoughts').capitalize()} {self._fill('requests')}"
            body = self._generate_body(line_break) + self._generate_signature(line_break, max_details=0) + afterthought
            letter = self._generate_opening(line_break), body, ""
        else:
            opening, body = self._generate_opening(line_break), self._generate_body(line_break)
            letter = opening, self._adjust_case(body, opening), self._generate_end(line_break)
        return self._restyle(letter)

    def _flip(self, probability: float) -> bool:
        return self._random.random() < probability

    def _pick[T](self, weights: dict[T, float]) -> T:
        return self._random.choices(list(weights), list(weights.values()))[0]

    def _fill(self, key: str) -> str:
        """Return a random template under `key` with its choices and slots resolved."""
        if key == "number":
            return str(self._random.randrange(1000))
        if key == "word":
            return self._random.choice(self._words[_FUNCTION_WORD_COUNT:])
        if key == "name":
            return self._pick(
                {"{0}": 5, "{0} {1}": 6, "{0[0]}. {1}": 1, "Dr. {0} {1}": 0.4, "{0} {1[0]}.": 0.4}
            ).format(self._fill("first"), self._fill("surname"))
        if key in ("first", "surname", "city") and self._flip(0.4):
            unknown_word = "".join(self._random.choices(ascii_lowercase, k=6))
            return (unknown_word if self._flip(0.7) else self._fill("word")).capitalize()
        templates = self._templates[key]
        [template] = self._random.choices(templates, [(1 + each.count("|")) ** 0.5 for each in templates])
        template = CHOICE.sub(lambda match: self._random.choice(match[1].split("|")), template)
        return " ".join(SLOT.sub(lambda match: self._fill(match[1]), template).split())

    def _generate_words(self, min_count: int, max_count: int) -> str:
        count = self._random.randint(min_count, max_count)
        return self._space.join(self._random.choices(self._words, cum_weights=self._word_weights, k=count))

    def _punctuate(self, text: str, marks: dict[str, float]) -> str:
        """Capitalise `text`, and unless it ends a sentence, append one of `marks`."""
        text = text[:1].upper() + text[1:] + ("" if text.endswith(_FINAL_PUNCTUATION) else self._pick(marks))
        if self._lang != "es":
            return text
        inverted_mark = _INVERTED_MARKS.get(text[-1:], "") * self._flip(0.6)
        return inverted_mark + text[1:2].upper() + text[2:] if text.startswith("¿") else inverted_mark + text

    def _adjust_case(self, sentence: str, preceding_text: str) -> str:
        """Return `sentence`, often with a lower-case first letter if `preceding_text` ends in a comma."""
        if not preceding_text.rstrip().endswith(",") or sentence.startswith(("I ", "I'")):
            return sentence
        is_lowercase = self._flip(0.7 if preceding_text.endswith(" ") or self._lang in ("de", "it", "pl") else 0.1)
        return sentence[0].lower() + sentence[1:] if is_lowercase else sentence

    def _add_filler(self, text: str) -> str:
        """Return `text`, sometimes after a phrase such as "first of all", which precedes small talk and content."""
        if not (self._templates["fillers"] and self._flip(0.1)):
            return text
        return self._fill("fillers") + self._pick({", ": 1, " ": 1}) + text

    def _generate_sentence(self, *keys: str) -> str:
        text = self._add_filler(self._fill(self._random.choice(keys)))
        if self._flip(0.2) and not text.endswith("?"):
            text += self._pick({", ": 3, " and ": self._lang == "en"}) + self._fill(self._random.choice(keys))
        return self._punctuate(text, {".": 12, "!": 6, " :)": 0.5, " xx": 0.4, "": 1, "...": 0.3, " 🙏": 0.3})

    def _generate_content(self) -> str:
        source = self._pick(
            {"requests": min(len(self._templates["requests"]), 25), "corpora": 12 + 5 * len(self._corpora), "random": 6}
        )
        if source == "corpora":
            text = self._random.choice(self._random.choice(self._corpora))
        else:
            text = self._add_filler(self._fill(source)) if source == "requests" else self._generate_words(3, 14)
        return self._punctuate(text, {".": 10, "!": 1, "?": 1})

    def _generate_list_item(self) -> str:
        words, number = (
            self._space.join(self._fill("word") for _ in range(self._pick({1: 1, 2: 2}))),
            self._fill("number"),
        )
        return self._pick({"{0}": 4, "- {0}": 2, "{0}: {1}": 2, "{0} {1}": 1}).format(
            words.title() if self._flip(0.5) else words.capitalize(), number
        )

    def _generate_body(self, line_break: str) -> str:
        sentences = [self._generate_content() for _ in range(self._pick({1: 46, 2: 34, 3: 16, 5: 4}))]
        if line_break != " " and self._flip(0.1):
            items = [self._generate_list_item() for _ in range(self._random.randint(1, 4))]
            body = "\n".join([sentences[0].rstrip(".!?") + self._pick({":": 3, "": 1}), *items])
        elif line_break != " " and self._flip(0.12):
            body = "\n".join(sentence.rstrip(".") for sentence in sentences)
        else:
            body = self._pick({" ": 8, line_break: 2} if line_break != " " else {" ": 1}).join(sentences)
        body = body.rstrip(".?") if self._flip(0.2) else body
        return (body.lower() if self._flip(0.15) else body) or "?"

    def _generate_greeting(self) -> str:
        addressee = self._fill("addressees" if self._flip(0.65) else "name")
        addressee = addressee.title() if self._flip(0.4) else addressee
        if self._flip(0.35) and self._templates["salutations"]:
            text = f"{self._fill('salutations')}{self._space}{addressee}"
        else:
            text = self._pick({"{0}": 5, "{0} {1}": 5, "{0}, {1}": 0.6, "{1}": 0.8, "{1}, {0}": 0.3}).format(
                self._fill("greetings"), addressee
            )
        return self._punctuate(text, {",": 14, "!": 3, ".": 2, ":": 1.5, "": 1.5, " -": 0.5})

    def _generate_opening(self, line_break: str) -> str:
        parts = [self._generate_greeting() + line_break] if self._flip(0.85) else []
        if line_break != " " and self._flip(0.03 if self._space else 0.4):  # the addressee has a line of its own
            parts.insert(0, self._fill("addressees").title() + line_break)
        for _ in range(self._pick({0: 45, 1: 40, 2: 15}) if parts else self._flip(0.15)):
            sentence = self._generate_sentence("openers")
            sentence = self._adjust_case(sentence, "".join(parts))
            if self._flip(0.1):
                sentence = sentence.rstrip(".!") + self._pick({",": 2, ":": 2, " -": 1, ", but": 1})
            parts.append(sentence + (line_break if self._flip(0.8) else " "))
        return "".join(parts)

    def _generate_end(self, line_break: str) -> str:
        count = self._pick({0: 38, 1: 42, 2: 16, 3: 4})
        parts = [line_break + self._generate_sentence("thanks", "endings", "endings") for _ in range(count)]
        if count and self._flip(0.15):  # a name without a closing
            parts.append(self._pick({" ": 2, " - ": 1, "\n": 2 * (line_break != " ")}) + self._fill("name"))
        elif self._flip(0.8):
            parts.append(self._generate_signature(line_break))
        if self._flip(0.12):
            parts.append(line_break + self._punctuate(self._fill("client_footers"), {"": 4, ".": 1}))
        elif line_break != " " and self._flip(0.04):
            parts.append("\n\n" + self._fill("footers"))
        return "".join(parts)

    def _generate_signature(self, line_break: str, max_details: int = 5) -> str:
        """Return a closing or a delimiter, a name, and up to `max_details` titles, contact details and footers."""
        is_multiline = line_break != " "
        key = self._pick({"closings": 60, "thanks": 22, "informal_closings": 9, "random": 6 * is_multiline, "": 9})
        if key and (key == "random" or self._templates[key]):
            closing = self._generate_words(1, 3) if key == "random" else self._fill(key)
            closing = self._punctuate(closing, {",": 1} if key == "random" else {",": 14, "": 4, ".": 1, "!": 1})
            if key in ("closings", "thanks") and self._flip(0.1):
                return line_break + closing.rstrip(",")
            signature = line_break + closing + (self._pick({"\n": 5, "\n\n": 1}) if is_multiline else " ")
        else:
            signature = self._pick({"\n\n--\n": 1, "\n-- \n": 1, "\n\n": 2}) if is_multiline else " - "
        signature += self._fill("name") + self._pick({"": 30, " x": 1, f"\n\n{self._fill('name')}": 3 * is_multiline})
        detail_count = min(max_details, self._pick({0: 45, 1: 18, 2: 17, 3: 12, 5: 8}))
        for _ in range(detail_count):
            separator = self._pick({"\n": 12 * is_multiline, ", ": 2, " | ": 1, " ": 0.3, " / ": 0.2})
            signature += separator + self._fill(self._pick({"job_titles": 2, "details": 3}))
        for _ in range(min(max_details, self._pick({0: 55 if is_multiline else 400, 1: 32, 2: 10, 4: 3}))):
            is_random = is_multiline and self._flip(0.4)  # any line below a signature is part of it
            footer = (
                self._punctuate(self._generate_words(3, 12), {".": 1, "": 1}) if is_random else self._fill("footers")
            )
            signature += self._pick({line_break: 3, "\n\n" if is_multiline else ". ": 1}) + footer
        return signature

    def _restyle(self, letter: Letter) -> Letter:
        """Return `letter` unchanged, or as an export or a chat would show it."""
        style = self._pick({"unchanged": 85, "one line": 5, "lower case": 3, "upper case": 0.5, "chat": 6.5})
        opening, body, end = letter
        parts = [opening, body, end]
        if style in ("one line", "chat"):
            parts = [re.sub(r"\s+", " ", part) for part in parts]
        if style in ("lower case", "chat"):
            parts = [part.lower() for part in parts]
        if style == "upper case":
            parts = [part.upper() for part in parts]
        if style == "chat":
            parts = [_CHAT_PUNCTUATION.sub("", part) for part in parts]
        return (parts[0], parts[1], parts[2]) if parts[1].strip() else letter
