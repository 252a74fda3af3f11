"""Patterns for mail addresses and phone numbers."""

import re

MAIL_ADDRESS = re.compile(r"(?<![\w.%+-])[\w.%+-]{1,64}(?:'[\w.%+-]{1,64})?@(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}")

_SEPARATOR = r"[ \xa0\u202f.()\u2010-\u2013-]"
_INTERNATIONAL_NUMBER = rf"\+\d(?:{_SEPARATOR}{{0,3}}\d){{6,14}}(?!\d)"
INTERNATIONAL_PHONE_NUMBER = re.compile(_INTERNATIONAL_NUMBER)
PHONE_NUMBER = re.compile(
    rf"""
    \(?\+\d{{1,3}}(?:\)|{_SEPARATOR}\d{{2,5}}\ ?/)(?:{_SEPARATOR}{{0,3}}\d){{4,12}}(?!\d)
    | {_INTERNATIONAL_NUMBER}
    | (?<![0-9A-Za-z])(?<!\d[.,:/-])
      (?!\d{{4}}[./-]\d\d[./-]\d\d(?!\d) | \d\d?[./-]\d\d?[./-]\d{{4}}(?!\d))  # a date
      (?![1-9]\d*\.\d++(?!\.\d))  # a decimal
      (?!\d{{1,3}}(?:[ .]\d{{3}}){{0,3}}[ .]000(?!\d))  # a round amount
      (?: (?:\((?=\d{{2,5}}\)))?\d(?:(?:{_SEPARATOR}|/){{0,3}}\d){{8,14}} | \d\d(?:\ \d\d){{3}} | \d{{3}}-\d{{4}} )
      (?![0-9A-Za-z]|:\d)
    """,
    re.VERBOSE,
)
