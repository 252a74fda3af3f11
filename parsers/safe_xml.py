"""XML parsing that never resolves entities or DTDs and never accesses the network."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from clwe_spacy.core.errors import ClweError
from parsers.files import InputFile


def iter_elements(file: InputFile, tag: str, *, what: str) -> Iterator[Any]:
    """Yield each element named `tag` in constant memory. An element is cleared when the next is requested.

    `what` describes the expected format in error messages.
    """
    with file.open() as stream:
        events: Any = etree.iterparse(
            stream, tag=tag, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )
        has_element = False
        try:
            for _, element in events:
                if not has_element:
                    _reject_entities(element, file)
                    has_element = True
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise _make_syntax_error(error, file) from error
        if not has_element and len(events.root):
            raise ClweError(f"there is no <{tag}> in this XML, so it is not {what}.", file.path)


def parse_document(file: InputFile, tag: str, *, what: str, allows_dtd_name: bool = False) -> Any:
    """Return the root element of `file`, which must be named `tag`. `what` describes the expected format.

    With `allows_dtd_name`, the document may name an external DTD, which is not loaded.
    """
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_blank_text=True, collect_ids=False)
    try:
        root = etree.fromstring(file.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise _make_syntax_error(error, file) from error
    _reject_entities(root, file, allows_dtd_name)
    if root.tag != tag:
        raise ClweError(f"there is no <{tag}> in this XML, so it is not {what}.", file.path)
    return root


def _reject_entities(element: Any, file: InputFile, allows_dtd_name: bool = False) -> None:
    doctype = element.getroottree().docinfo
    has_entities = doctype.internalDTD is not None and doctype.internalDTD.entities()
    if has_entities or (doctype.system_url and not allows_dtd_name):
        message = "this XML declares entities or names a DTD, which are never resolved. Remove its DOCTYPE."
        raise ClweError(message, file.path, 1)


def _make_syntax_error(error: etree.XMLSyntaxError, file: InputFile) -> ClweError:
    message = f"this is not well-formed XML ({error.msg}). Correct it, or copy the file again."
    return ClweError(message, file.path, max(error.lineno or 1, 1))
