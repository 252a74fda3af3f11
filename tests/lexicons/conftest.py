import pytest

import clwe_spacy


@pytest.fixture
def write_file(tmp_path):
    def write_text(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write_text


@pytest.fixture(scope="session")
def bundled_space():
    """One shared instance, so that its search caches are reused."""
    return clwe_spacy.Space()


@pytest.fixture(scope="session")
def carried_lexicon(examples, bundled_space):
    return clwe_spacy.carry_lexicon(examples / "lexicon-en.tsv", target="fr,de", space=bundled_space)


@pytest.fixture
def english_lexicon(write_file):
    return write_file("en.tsv", "good\t2\ngreat\t2\nsuper\t2\nbad\t-2\nslow\t-2\nwaste of time\t-2\ntime\t2\n")
