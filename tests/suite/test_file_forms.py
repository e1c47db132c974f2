import csv
import io
import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adk_edd.suite.loading import load_suite
from adk_edd.suite.parsers.yaml_reader import parse_yaml
from adk_edd.suite.schema import suite_schema
from adk_edd.suite.writing import case_data, dump_yaml
from adk_edd.support.errors import InputError
from adk_edd.support.files import MAX_FILE_BYTES
from adk_edd.support.node import plain_data
from tests.support.project import REPO

seeded = settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
CASES = [
    {"id": "a", "input": "Café, please; now", "eval_type": "semantic_similarity", "expected": "007", "threshold": 0.7},
    {"id": "b", "input": "Hi\nthere", "category": "boundary", "trajectory": [{"find": {"title": "Dune"}}]},
]
COLUMNS = ["id", "input", "eval_type", "expected", "threshold", "category", "trajectory"]


def table(cases, delimiter=","):
    writer = csv.DictWriter(out := io.StringIO(), COLUMNS, delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows({k: json.dumps(v) if isinstance(v, list) else v for k, v in case.items()} for case in cases)
    return out.getvalue()


FORMS = {
    "s.yaml": lambda cases: dump_yaml({"cases": cases}),
    "s.json": lambda cases: json.dumps({"cases": cases}, indent=1, ensure_ascii=False),
    "s.jsonl": lambda cases: "".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases),
    "s.csv": table,
}


def read(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [case_data(case) for case in load_suite(Path(name)).cases]


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("utf-32"),
        lambda text: f"\n\n{text}\n\n",
        lambda text: text.replace("eval_type", "Eval Type").replace("input", "INPUT").replace("boundary", "Boundary"),
    ],
)
def test_every_form_reads_the_same_however_it_was_saved(project, name, save):
    assert read(name, save(FORMS[name](CASES))) == read("s.json", json.dumps(CASES))


@pytest.mark.parametrize(
    "text",
    [
        table(CASES, ";").replace("0.7", "0,7"),
        table(CASES, "\t").replace("0.7", "70%"),
        "sep=;\nOur evals, spring\n;;\n" + table(CASES, ";") + ";;;;\n",
        table(CASES).replace("trajectory\n", "trajectory,Notes,# mine\n").replace("0.7,,", "0.7,,,old,x"),
    ],
)
def test_spreadsheets(project, text):
    assert read("s.csv", text) == read("s.json", json.dumps(CASES))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.csv", "input,expected\nHi,Café\n".encode("cp1252"), "s.csv:2: byte 0xe9 is not UTF-8"),
        ("s.csv", b"\xef\xbb\xbfinput,expected\nHi,\xe9\n", "s.csv:2: byte 0xe9 is not UTF-8"),
        ("s.csv", "input,expected\nHi,Yes, please\n", "s.csv:2: a cell stands under no heading"),
        ("s.csv", 'input,expected\nHi,"Yes\nBye,No\n', "s.csv:2: not valid CSV"),
        ("s.csv", "input,Expected mood\nHi,x\n", "s.csv:2: unknown column 'Expected mood'"),
        ("s.csv", 'input,checks\nHi,"{max_tokens: ""1,500""}"\n', "s.csv:2: 'max_tokens' '1,500' could be"),
        ("s.yaml", "- input: Where is order #123?\n  expected: x", "s.yaml:1: YAML reads from # on as a comment"),
        ("s.yaml", "cases:\n\t- input: x", "Indent with spaces"),
        ("s.json", '```json\n[{"input": "x"}]\n```', "s.json:1: not valid JSON: remove the Markdown code fence"),
        ("s.json", '[\n{"input": "x",\n}]', "remove the comma"),
        ("s.json", '[{"input": "x",\n"input": "y"}]', "s.json:2: the key 'input' is given twice"),
        ("s.xlsx", "PK", "cannot tell the format"),
        ("s.json", "[" * 100_000, "s.json:1: nested deeper than the limit of 100"),
        ("s.yaml", "[" * 200 + "]" * 200, "s.yaml:1: nested deeper than the limit of 100"),
        (
            "s.yaml",
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "aliases expand",
        ),
        ("s.yaml", "- {id: &a x, input: Hi, expected: a}\n- {id: &a y, inptu: Hi}", "'inptu'"),
        ("s.yaml", "- {inptu: Hi}\n---\n", "s.yaml:1: "),
        ("s.yaml", "a: &a [*a]", "names no earlier anchor"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_ambiguous_or_past_a_limit_is_refused_by_name(project, name, content, message):
    with pytest.raises(InputError) as error:
        read(name, content)
    assert message in str(error.value)


def test_an_anchor_may_be_set_again():
    assert parse_yaml("[&a one, *a, &a two, *a]", "x") == ["one", "one", "two", "two"]


def test_a_huge_file_is_refused_unread(project):
    with Path("s.json").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    project.run("check", "s.json").expect(2, "the limit is 200 MB")


TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=12) | st.sampled_from(
    ["no", "007", "1e3", "~", "<<", "a #1"]
)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9).map(lambda x: round(x, 6)) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@seeded
@given(DATA)
def test_written_yaml_reads_back_the_same_here_and_in_pyyaml(data):
    text = dump_yaml({"key": data})
    assert plain_data(parse_yaml(text, "x")) == yaml.safe_load(text) == {"key": data}


@seeded
@given(st.lists(st.tuples(*[TEXT.map(lambda text: f"x{text.replace(chr(13), '')}x")] * 2), min_size=1, max_size=3))
def test_any_text_reads_the_same_in_every_form(project, texts):
    cases = [{"id": f"c{n}", "input": input, "expected": expected} for n, (input, expected) in enumerate(texts)]
    for name, write in FORMS.items():
        assert [(case["input"], case["expected"]) for case in read(name, write(cases))] == texts


@settings(seeded, max_examples=200)
@given(
    st.sampled_from(list(FORMS)),
    st.integers(0, 400),
    st.integers(0, 5),
    st.sampled_from([*'{}[]:,"\n-#&*!\t\0', "null"]),
)
def test_a_damaged_file_loads_or_is_refused_at_a_line(project, name, at, cut, junk):
    text = FORMS[name](CASES)
    try:
        assert read(name, text[: at % len(text)] + junk + text[at % len(text) + cut :])
    except InputError as error:
        assert str(error).removeprefix(f"{name}:")[0].isdigit()


@settings(seeded, max_examples=200)
@given(st.sampled_from(sorted(suite_schema()["definitions"]["WrittenCase"]["properties"])), DATA)
def test_any_value_under_any_key_loads_or_is_refused(project, key, value):
    try:
        assert read("s.json", json.dumps([{"input": "Hi", "expected": "Hello", key: value}]))
    except InputError as error:
        assert str(error).startswith("s.json:1: ")


def test_the_published_schema_is_current_and_knows_good_from_bad(project):
    schema = json.loads((REPO / "docs/suite.schema.json").read_text())
    assert schema == json.loads(project.run("schema").expect(0).output)
    validator = jsonschema.Draft7Validator(schema)
    for suite in (REPO / "evalsets").rglob("*.yaml"):
        validator.validate(yaml.safe_load(suite.read_text()))
    for wrong in ({"inptu": "x"}, {"tier": 4}, {"checks": [{"contain": "x"}]}, {"mocks": {"f": {"ok": 1}}}):
        assert not validator.is_valid({"cases": [wrong]})


@pytest.mark.parametrize(
    "keys",
    [
        "expected: x, threshold: T",
        "turns: [{input: x, expected: x, threshold: T}]",
        "checks: [{contains: {value: x, threshold: T}}]",
        "checks: [{called: {value: find, threshold: T}}]",
        "checks: [{json_schema: {value: true, threshold: T}}]",
        "checks: [{sql: {dialect: mysql, threshold: T}}]",
        "rubric: [{criterion: tone, threshold: T}]",
        "expected: x, criteria: {response_match_score: T}",
        "expected: x, criteria: {safety_v1: {threshold: T}}",
    ],
)
def test_the_schema_and_the_reader_want_a_number_for_every_threshold(project, keys):
    validator = jsonschema.Draft7Validator(suite_schema())
    text = f"cases:\n  - {{{'' if 'turns' in keys else 'input: x, '}{keys}}}\n"
    validator.validate(yaml.safe_load(text.replace("T", "1")))
    assert read("s.yaml", text.replace("T", "100%"))
    assert not validator.is_valid(yaml.safe_load(text.replace("T", "banana")))
    with pytest.raises(InputError, match=r"s.yaml:2: '\w+' must be a number, not 'banana'"):
        read("s.yaml", text.replace("T", "banana"))


def test_the_schema_holds_a_number_to_its_bounds():
    validator = jsonschema.Draft7Validator(suite_schema())
    case = {"input": "Hi", "expected": "Hello"}
    assert validator.is_valid({"min_pass_rate": 0.5, "cases": [case]})
    assert not validator.is_valid({"min_pass_rate": 5, "cases": [case]})
