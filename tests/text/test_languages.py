import pytest

from clwe_spacy.text.languages import normalize_language_code

NAMES_BY_CODE = {
    "de": ["DE", " de-AT", "de_DE.UTF-8", "ger", "deu", "German", "Deutsch", "allemand", "ｄｅ"],
    "en": ["eng_Latn", "English (US)", "englisch", "anglais"],
    "es": ["spa", "español", "espagnol", "spanisch"],
    "fr": ["fre", "français", "francais", "Französisch"],
    "he": ["iw", "heb"],
    "it": ["ita"],
    "ja": ["jp", "jpn", "日本語"],
    "nb": ["no", "nor", "nob", "no-NO", "Norwegian", "Norwegian Bokmål"],
    "nl": ["Dutch", "dut", "Flemish"],
    "nn": ["nn", "nno", "Nynorsk"],
    "pt": ["pt_BR", "Brazilian Portuguese"],
    "zh": ["zh-TW", "cn", "chi", "cmn", "Mandarin", "zho_Hant"],
    "": ["", "und", "Unknown", "NA", "n/a", "und-Latn"],
    "other": ["Other"],
    "xx": ["xx"],
}


@pytest.mark.parametrize("code", NAMES_BY_CODE)
def test_normalize_language_code_accepts_names_and_tags(code):
    assert [normalize_language_code(name) for name in [code, *NAMES_BY_CODE[code]]] == [code] * (
        len(NAMES_BY_CODE[code]) + 1
    )


def test_normalize_language_code_skips_langcodes_for_two_letter_codes(python):
    program = """
    import sys
    from clwe_spacy.text.languages import normalize_language_code
    print(normalize_language_code("FR"), normalize_language_code("no"), "langcodes" in sys.modules)
    """
    assert python(program).split() == ["fr", "nb", "False"]
