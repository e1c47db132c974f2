"""An edit changes its own bytes, and keeps every comment."""

import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from adk_edd.suite.editing.editable_file import EditableFile
from adk_edd.support.errors import InputError
from adk_edd.support.node import plain_data


def edited(folder, text, new, name="a.yaml", path=()):
    (folder / name).write_bytes(text.encode())
    file = EditableFile(folder / name)
    file.set(path, new)
    file.save()
    return (folder / name).read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("a:   [ x ,  y ]  # why\n", {"a": ["x", "z", "y"]}, "a:   [ x , z,  y ]  # why\n"),
        ("a:\n- x  # one\n# about y\n- y\nb: 1\n", {"a": ["y"], "b": 1}, "a:\n# about y\n- y\n# one\nb: 1\n"),
        ("a:\n    - x  # one\n    - y  # two\n", {"a": ["y", "x"]}, "a:\n    - y  # two\n    - x  # one\n"),
        ("a:\n- x  # one\nb: 1", {"a": [], "b": 1}, "a: []\nb: 1\n# one"),
        ("\ufeffa: 😀\r\nb:\r\n  - x\r\n", {"a": "😀", "b": ["x", "y"]}, "\ufeffa: 😀\r\nb:\r\n  - x\r\n  - y\r\n"),
        ("a: old  # why\nb: 007\n", {"a": "no: #1", "b": "007"}, "a: 'no: #1'  # why\nb: 007\n"),
        ("a: >  # why\n  old\n  text\n\nb: 1\n", {"a": "x\n\ny", "b": 1}, "a: |-\n  x\n\n  y\n\nb: 1\n# why\n"),
        ("a: [\n  x,  # one\n  y,\n]\n", {"a": ["x", "y", "z"]}, "a: [\n  x,  # one\n  y,\n  z,\n]\n"),
        ("a: x\n    # below\n", {"a": "y\nz"}, 'a: "y\\nz"\n    # below\n'),
        ("a: &s [x]\nb: *s\n", {"a": ["x"], "b": ["y"]}, "a: &s [x]\nb: [y]\n"),
        ("s: &s {x: 1}\nb:\n  <<: *s\n", {"s": {"x": 1}, "b": {"x": 2}}, "s: &s {x: 1}\nb:\n  <<: *s\n  x: 2\n"),
    ],
)
def test_yaml(tmp_path, before, new, after):
    assert edited(tmp_path, before, new) == after


@pytest.mark.parametrize("layout", [{}, {"indent": 4}, {"indent": "\t"}])
def test_json_keeps_its_layout(tmp_path, layout):
    old, new = {"a": [{"x": 1}], "b": "é"}, {"a": [{"x": 2}, {"y": ["é"]}], "b": "é"}
    assert edited(tmp_path, json.dumps(old, **layout), new, "a.json") == json.dumps(new, **layout)


def test_what_an_alias_shares_is_refused(tmp_path):
    with pytest.raises(InputError, match="anchor &s"):
        edited(tmp_path, "a: &s [x]\nb: *s\n", {"a": ["y"], "b": ["x"]})


def test_a_file_that_changed_meanwhile_is_left_alone(tmp_path):
    (path := tmp_path / "a.yaml").write_text("a: 1\n")
    (file := EditableFile(path)).set((), {"a": 2})
    path.write_text("a: 3\n")
    with pytest.raises(InputError, match="changed meanwhile"):
        file.save()
    assert path.read_text() == "a: 3\n"


TEXTS = st.text(" ab:-,'\"[{\n\\é1", max_size=5)
KEYS = st.sampled_from("abcd")
VALUES = st.recursive(
    st.none() | st.integers(0, 3) | TEXTS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner)
)
DOCUMENTS = st.dictionaries(KEYS, VALUES, min_size=1)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(DOCUMENTS, DOCUMENTS, st.sampled_from([False, None, True]), st.sampled_from(["\n", "\r\n"]))
def test_any_value_can_become_any_other_and_no_comment_is_lost(tmp_path_factory, old, new, flow, newline):
    lines = yaml.safe_dump(old, default_flow_style=flow, default_style='"' if "\\n" in str(old) else None, width=999)
    if "!!" in lines:
        return
    text = "".join(f"{line}  # c{number}{newline}" for number, line in enumerate(lines.splitlines()))
    after = edited(folder := tmp_path_factory.getbasetemp(), text, new)
    assert plain_data(EditableFile(folder / "a.yaml").data) == new
    assert sorted(re.findall(r"# c\d+", after)) == sorted(re.findall(r"# c\d+", text))
