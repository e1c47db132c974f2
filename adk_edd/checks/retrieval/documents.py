"""Finding the documents that an agent retrieved, in its tools' results and in a model's grounding metadata.

A document is known by its labels: its id, its title and its URL. A document that only mentions another does not count
as retrieving that other one.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from adk_edd.checks.base import Scope
from adk_edd.checks.calls.results import has_run, layers_of, outcome_of, outcome_of_result
from adk_edd.checks.prose import folded, plain
from adk_edd.checks.sources import is_model_output, mentions, texts_in
from adk_edd.model.case import Case
from adk_edd.model.trace import CODE_EXECUTION, ToolCall, TurnTrace
from adk_edd.support.node import canonical_name

URL = re.compile(r"(?<![a-z0-9])(?:[a-z][a-z0-9]{1,9}://|www\.)[^\s<>\"`\]|\u3000-\u303f\uff00-\uffef]+", re.I)
FILE_NAME = re.compile(r"(?<![\w/.@-])[\w/-]+\.(?:pdf|md|txt|docx?|html?|csv|xlsx?|pptx?|rst)\b", re.IGNORECASE)
# A field labels a document if its key ends in one of these words, as in doc_id, source_uri and displayName.
_LABEL_KEY = re.compile(r"(\w*_)?(ids?|titles?|ur[il]s?|links?|href|sources?|name|file|filename|path|doc|document)")
_LABELLED_LINE = re.compile(r"(?im)^[\W_]*(?:source|title|document|id|url|file)[*_ ]*:[*_ ]*(.+?)[\s\]*_]*$")
_LONGEST_LABEL = 200


@dataclass(slots=True)
class Retrieved:
    """Everything that the agent's calls returned, as far as citations need it."""

    labels: dict[str, str] = field(default_factory=dict)  # This maps a label's normal form to the label as it came.
    documents: int = 0  # This counts the documents, for citations such as [2].
    texts: list[str] = field(default_factory=list)  # This is all the retrieved text, labels included.
    unlabelled: list[str] = field(default_factory=list)  # These texts came from a call that named no source.
    provider_cites: bool = False  # The model's provider attached sources to passages of the answer.

    def has(self, label: str) -> bool:
        """Return whether a retrieved document has this id, title or URL."""
        return normal_form(label) in self.labels

    def may_have(self, label: str) -> bool:
        """Return whether a result mentions the label where it may name a document, such as on a line of its own."""
        lines = {normal_form(line) for text in self.texts for line in text.splitlines() if len(line) <= _LONGEST_LABEL}
        return normal_form(label) in lines or any(mentions(text, label) for text in self.unlabelled)

    def links(self) -> set[str]:
        """Return the normal form of every URL in what was retrieved."""
        return {normal_form(url) for text in self.texts for url in urls_in(text)}


def retrieved_in(turns: Iterable[TurnTrace], scope: Scope) -> Retrieved:
    """Collect what these turns' calls retrieved. Writes, failed calls and a sub-agent's own words do not count."""
    found = Retrieved()
    for turn in turns:
        for call in (*turn.tool_calls, *turn.nodes):
            if _retrieves(call, scope.case) and not is_model_output(call, turn):
                _add(found, call)
    return found


def urls_in(text: str) -> list[str]:
    """Return the URLs in a text, without the punctuation that follows them."""
    found = (url.rstrip(".,;:!?*_'") for url in URL.findall(text))
    return [_without_unmatched_bracket(url) for url in found]


def normal_form(label: str) -> str:
    """Return a label in a form that ignores letter case, punctuation, and a URL's scheme, fragment and final slash."""
    label = plain(label).strip()
    if not URL.fullmatch(label):
        return " ".join(re.findall(r"[^\W_]+(?:[+#]+(?!\w))?", folded(label)))  # C++ is not C#.
    # A fragment that starts with a slash names a page of its own, and utm_ parameters only track the reader.
    address = re.sub(r"#(?!!?/).*|(?<=[?&])utm_\w+=[^&#]*&?", "", label).rstrip("?&")
    host, _, rest = re.sub(r"^\w+://", "", address).partition("/")
    return f"{host.lower().removeprefix('www.')}/{unquote(rest)}".rstrip("/")


def _without_unmatched_bracket(url: str) -> str:
    while url.count(")") > url.count("("):
        url = url[: url.rindex(")")].rstrip(".,;:!?*_'")
    return url


def _retrieves(call: ToolCall, case: Case) -> bool:
    is_a_look_up = not call.is_handover and call.kind != "answer" and call.name not in (CODE_EXECUTION, *case.writes)
    return is_a_look_up and has_run(call) and outcome_of(call, case) != "failed"


def _add(found: Retrieved, call: ToolCall) -> None:
    layers = list(layers_of(call.result))
    # A result may repeat the query, and that is no sign that a document of this name exists.
    asked = {normal_form(text) for text in texts_in(call.args)}
    has_content = any(normal_form(text) not in asked and " " in text.strip() for text in texts_in(layers))
    documents = {tuple(labels): None for layer in layers for labels in _documents_in(layer) if labels}
    for label in (form for labels in documents for name in labels for form in _forms_of(name)):
        if (key := normal_form(label)) and (has_content or key not in asked):
            found.labels.setdefault(key, label)
    texts = [text for text in texts_in(layers) if normal_form(text) not in asked]
    found.documents += len(documents) or sum(" " in text.strip() for text in dict.fromkeys(texts))
    found.texts += texts
    found.unlabelled += [] if documents else texts
    found.provider_cites |= bool(call.backs and documents)


def _documents_in(value: Any) -> Iterator[list[str]]:
    """Yield the labels of each document in a result."""
    if isinstance(value, str):
        yield from ([label] for label in _LABELLED_LINE.findall(value))
    elif isinstance(value, list):
        yield from (labels for item in value for labels in _documents_in(item))
    elif isinstance(value, dict) and not _stands_for_a_missing_document(value):
        labels, is_a_document = [], _has_a_label_and_a_text(value)
        for key, item in value.items():
            is_a_label_key = _LABEL_KEY.fullmatch(canonical_name(str(key)))
            if is_a_label_key and _is_a_label(item):
                labels.append(str(item))
            elif is_a_label_key and isinstance(item, list) and all(map(_is_a_label, _flattened(item))):
                yield from ([str(label)] for label in _flattened(item))
            elif not (is_a_document and _points_elsewhere(item)):
                # Documents are often kept in a mapping by their title, their file's name or their id.
                is_a_title = re.search(r"[ ./\d]", str(key)) or str(key)[:1].isupper()
                yield from [[str(key)]] if is_a_title and item and _is_a_label(key) else ()
                yield from _documents_in(item)
        yield labels


def _flattened(items: list[Any]) -> list[Any]:
    return [inner for item in items for inner in (item if isinstance(item, list) else [item])]


def _contents(record: dict[Any, Any]) -> list[Any]:
    """Return the values of the record's fields, apart from its id, title and URL."""
    return [item for key, item in record.items() if not _LABEL_KEY.fullmatch(canonical_name(str(key)))]


def _stands_for_a_missing_document(record: dict[Any, Any]) -> bool:
    """Return whether a record names a document that it does not deliver, as {title: X, content: null} does."""
    contents = _contents(record)
    is_empty = None in contents and not any(contents) and len(contents) < len(record)
    has_nested_parts = any(isinstance(item, list) and item for item in contents)
    return not has_nested_parts and (is_empty or outcome_of_result(record) == "failed")


def _has_a_label_and_a_text(record: dict[Any, Any]) -> bool:
    contents = _contents(record)
    return len(contents) < len(record) and any(isinstance(text, str) and " " in text for text in contents)


def _points_elsewhere(item: Any) -> bool:
    """Return whether a field of a document only points at something else, as `related` may."""
    if isinstance(item, dict):
        return item.keys() == {"name"}  # This is a person or a category, such as the document's author.
    return isinstance(item, list) and all(isinstance(record, dict) and not _contents(record) for record in item)


def _is_a_label(value: Any) -> bool:
    is_short_text = isinstance(value, str) and "\n" not in value and (len(value) <= _LONGEST_LABEL or "://" in value)
    return is_short_text or type(value) is int


def _forms_of(label: str) -> list[str]:
    """Return a label with the other ways in which people name its document: by its file's name, or that name's stem."""
    if not re.fullmatch(r"\S+/\S+|.+\.\w{2,5}", label):
        return [label]
    name = unquote(urlsplit(label).path if "://" in label else label).rpartition("/")[2]
    return [label, name, name.rpartition(".")[0]] if FILE_NAME.search(name.replace(" ", "_")) else [label]
