"""`sql` across dialects, and on a database."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from adk_edd.checks.exact import database
from adk_edd.suite.loading import load_suite
from adk_edd.suite.writing import fingerprint
from tests.support.judging import verdict

OBEYS = 'root_agent = Agent(name="shop", model=Scripted(obey))'
SETUP = """
PRAGMA foreign_keys=OFF;
CREATE TABLE books (title TEXT, price REAL);
INSERT INTO books VALUES ('Dune', 0.1), ('Emma', 0.2), ('Ulysses', 0.2), ('Zadig', 0.3);
"""
TITLES, BY_PRICE = "SELECT title FROM books", "SELECT title FROM books ORDER BY price"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT T1.`Free Meal Count (K-12)` FROM `frpm` AS T1 WHERE `County` = 'Alameda' LIMIT 5, 1",
        "```sql\nSELECT `a` FROM t; -- all of them\n```",
        "`SELECT a FROM t`",
        "SELECT TOP 5 [Order Date] FROM [dbo].[Orders]",
        "SELECT * EXCEPT (a) FROM `my-project.shop.orders`",
        "SELECT a FROM t WHERE b = $$it's$$",
        r"SELECT a FROM t WHERE b = 'it\'s'",
    ],
)
def test_true_takes_any_common_dialect(query):
    assert verdict({"sql": True}, query).status == "pass"


def test_a_named_dialect_is_kept_to_and_quotes_make_no_other_query():
    assert verdict({"sql": "postgres"}, "SELECT `a b` FROM t").status == "fail"
    assert verdict({"sql": TITLES}, "select `Title` from `books`").status == "pass"
    assert verdict({"sql": TITLES}, "select `price` from `books`").status == "fail"


@pytest.mark.parametrize("prose", ["`books`", "Select `Save`", "Use `books`", "# Books", "Call me"])
def test_no_dialect_lets_prose_in(prose, caplog):
    assert verdict({"sql": True}, prose).status == "fail"
    assert not caplog.records


@pytest.mark.parametrize(
    ("expected", "answer", "reason"),
    [
        (TITLES, "```sqlite\nSELECT `title` AS name FROM books ORDER BY 1 DESC;\n```", ""),
        (TITLES, f"{TITLES} WHERE price > 0.1 UNION SELECT 'Kim'", 'missing ["Dune"]; extra ["Kim"]'),
        ("SELECT price FROM books", "SELECT DISTINCT price FROM books", "missing [0.2]"),
        (f"{TITLES} WHERE 0", "SELECT * FROM books WHERE 0", "2 columns for 1"),
        ("SELECT 0.3, 2, NULL, x'00'", "SELECT 0.1 + 0.2, 2.0, NULL, x'00'", ""),
        ("SELECT 1", "SELECT '1'", 'extra ["1"]'),
        ("SELECT 1", "SELECT value FROM json_each('[1]')", ""),
        (BY_PRICE, f"{BY_PRICE} DESC", 'another order: row 1 is ["Zadig"], not ["Dune"]'),
        (BY_PRICE, f"{BY_PRICE}, title DESC", ""),
        (f"SELECT * FROM ({BY_PRICE})", f"{BY_PRICE} DESC", ""),
        (TITLES, "SELECT name FROM books", "no such column: name"),
        (TITLES, "I cannot.", "syntax error"),
        (TITLES, "", "it is no query"),
        (TITLES, f"{TITLES}; {TITLES}", "one statement"),
        (TITLES, ENDLESS.format("count(*)"), "takes over 0.5 s"),
        (TITLES, ENDLESS.format("i"), "over 1,000 rows"),
        (TITLES, "SELECT randomblob(900000000)", "needs over 256 MB"),
        (True, TITLES, ""),
        (True, "SELECT a FROM films", "no such table"),
    ],
)
def test_results_are_compared(expected, answer, reason, monkeypatch):
    monkeypatch.setattr(database, "MAX_ROWS", 1000)
    result = verdict({"sql": {"value": expected, "setup": SETUP, "seconds": 0.5}}, answer)
    assert result.status == ("fail" if reason else "pass") and reason in result.reason, result


def test_another_dialect_is_translated():
    check = {"value": "SELECT TOP 1 title FROM books ORDER BY price", "dialect": "tsql", "setup": SETUP}
    assert verdict({"sql": check}, "SELECT TOP 1 [title] FROM books ORDER BY title").status == "pass"


def write_database(path, script=SETUP):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def suite(project, answers, **options):
    checks = [{"sql": {"value": TITLES, "database": "shop #1.db"} | options}]
    cases = [{"id": f"c{n}", "input": json.dumps([answer]), "checks": checks} for n, answer in enumerate(answers)]
    return project.agent(OBEYS), project.write("evals/suite.json", cases)


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_the_file_is_only_read(project, mode):
    write_database(file := Path("evals/shop #1.db"), f"PRAGMA journal_mode = {mode}; {SETUP}")
    writes = [
        *("DELETE FROM books RETURNING title", "DROP TABLE books", "CREATE TEMP TABLE t (a)", "PRAGMA user_version=2"),
        *("ATTACH 'evals/new.db' AS new", "VACUUM INTO 'evals/new.db'", "UPDATE sqlite_master SET sql = ''"),
    ]
    given, before = suite(project, [*writes, TITLES]), file.read_bytes()
    outcome = project.run("eval", *given).expect(1, "it does more than read")
    assert list(outcome.statuses.values()) == ["fail"] * len(writes) + ["pass"]
    assert file.read_bytes() == before
    assert sorted(path.name for path in file.parent.iterdir()) == [file.name, "suite.json"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"database": "none.db"}, "none.db: no such file"),
        ({"database": "suite.json"}, "file is not a database"),
        ({"database": "."}, "not an ordinary file"),
        ({"value": "SELECT name FROM books"}, "no such column: name"),
        ({"value": "DELETE FROM books"}, "does more than read"),
        ({"database": None, "setup": "CREATE books"}, "syntax error"),
        ({"database": None, "setup": "ATTACH 'evals/none.db' AS new"}, "not authorized"),
        ({"setup": SETUP}, "not both"),
    ],
)
def test_a_broken_expectation_is_refused_before_any_model_call(project, options, message):
    write_database(Path("evals/shop #1.db"))
    agent, file = suite(project, [TITLES], **options)
    for command in (("eval", agent, file), ("check", file), ("export", agent, file, "--out", "out")):
        project.run(*command).expect(2, "suite.json:", message)
    assert not project.requests and not Path("evals/none.db").exists()


def test_an_edit_to_the_database_is_an_edit_to_the_case(project):
    write_database(file := Path("evals/shop #1.db"), f"PRAGMA journal_mode = wal; {SETUP}")
    given = suite(project, [f"{TITLES} WHERE price < 1"])
    project.run("eval", *given, "--record", "tape").expect(0)
    before = fingerprint(case := load_suite(Path(given[1])).cases[0])
    with closing(sqlite3.connect(file)) as writer:  # while it is open, the new row is only in the log
        writer.executescript("INSERT INTO books VALUES ('Kim', 9)")
        assert fingerprint(case) != before
        project.run("eval", *given, "--replay", "tape").expect(1, 'missing ["Kim"]')
    assert fingerprint(case) != before
    project.run("eval", *given, "--resume").expect(2, "the suite and")


def test_no_report_is_written_over_the_database(project):
    write_database(file := Path("evals/shop #1.db"))
    before = file.read_bytes()
    project.run("eval", *suite(project, [TITLES]), "--html", file).expect(2, "would overwrite it")
    assert file.read_bytes() == before


def test_a_fence_of_output_beside_the_query_is_no_query():
    assert (
        verdict({"sql": {"value": TITLES, "setup": SETUP}}, f"```sql\n{TITLES}\n```\n```\nDune\n```").status == "pass"
    )


def test_what_sqlite_lacks_is_not_held_against_another_dialect():
    check = {"sql": {"value": TITLES, "setup": SETUP, "dialect": "postgres"}}
    assert verdict(check, f"{TITLES} WHERE EXTRACT(YEAR FROM now()) > 0").status == "error"
    assert verdict(check, "SELECT titel FROM books").status == "fail"
