"""What is masked, what stays readable, and what takes its place in a case."""

import importlib
import json
import os
import re
import time
from unittest import mock

import phonenumbers
import pytest

from adk_edd.support.privacy import private_values
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.privacy.stand_ins import StandIns

# Each is a published test or sample number, with the module of python-stdnum that checks it.
IDENTIFIERS = {
    "4111111111111111": "luhn",
    "4111 1111 1111 1111": "luhn",
    "5555-5555-5555-4444": "luhn",
    "2223003122003222": "luhn",
    "3782 822463 10005": "luhn",
    "6011111111111117": "luhn",
    "3566002020360505": "luhn",
    "36227206271667": "luhn",
    "6205500000000000004": "luhn",
    "DE89 3704 0044 0532 0130 00": "iban",
    "GB82WEST12345698765432": "iban",
    "536-90-4399": "us.ssn",
    "390.533.447-05": "br.cpf",
    "54362315K": "es.dni",
    "X2482300W": "es.nie",
    "RCCMNL83S18D969H": "it.codicefiscale",
    "BOXW310820HNERXN09": "mx.curp",
    "360426199101010071": "cn.ric",
    "971013-9019902": "kr.rrn",
}


@pytest.fixture(autouse=True)
def nothing_learned():
    private_values.forget()
    yield
    private_values.forget()


def digits(text):
    return re.sub(r"[\W_]", "", text)


@pytest.mark.parametrize("value", IDENTIFIERS)
@pytest.mark.parametrize("around", ["{}", "It is {}.", "卡号{}。", "a\\n{}\\n", "{} 12/27 123", "({}), 40 EUR"])
def test_an_identifier_is_masked_and_can_be_put_back_from_a_case(value, around):
    text = around.format(value)
    masked = Redactor()(text)
    assert private_values.MASK.sub("{}", masked) == around
    assert Redactor()(masked) == masked
    assert private_values.restored(masked, None, {"input": f"Use {value}"}) == text
    assert private_values.restored(masked, None, {"input": "Use 4012888888881881"}) == masked


@pytest.mark.parametrize("value", IDENTIFIERS)
def test_a_stand_in_is_as_valid_as_the_identifier_and_has_its_layout(value):
    made_up = StandIns().replace(value)
    assert made_up != value and re.sub(r"\w", "x", made_up) == re.sub(r"\w", "x", value)
    assert importlib.import_module(f"stdnum.{IDENTIFIERS[value]}").is_valid(digits(made_up))
    assert StandIns().replace(Redactor()(value)) == made_up


@pytest.mark.parametrize(
    "text",
    [
        "My SSN is 536904399",
        "social security number: 536 90 4399",
        "Aadhaar 2341 2341 2346",
        "passport no. X1234567",
        "NI: AB 12 34 56 C",
        "cards 4111111111111111,5555555555554444",
    ],
)
def test_an_id_is_found_by_the_word_before_it_or_beside_another(text):
    assert not re.search(r"\d", private_values.MASK.sub("", Redactor()(text)))


@pytest.mark.parametrize(
    "text",
    [
        "4111111111111112",  # Its check digit is wrong.
        "order 4111111111111111",
        "Tracking number: 4111111111111111",
        "at 1767225600004 or 1767225600000004 or 20261231055301",
        "ISBN 9780441172719, 978-0-441-17271-9",
        "0.4111111111111111 and 4111111111111111.5",
        "order 123-45-6789, or 112-3456789-1234567",
        "41111111-1111-1111-a111-4111111111111111",
        "Password: something that nobody can guess",
        '{"next_page_token": "CAESBwoFZm9vYmFy", "token": "ETH", "max_tokens": 12345678, "key": "PROJ-12345"}',
    ],
)
def test_ordinary_numbers_and_words_stay_readable(text):
    assert Redactor()(text) == text


def test_a_number_is_masked_and_comes_back_as_a_number():
    data = {"pan": 4111111111111111, "order_id": 5555555555554444, "ssn": 536904399, "at": 1767225600004}
    masked = Redactor().data(data)
    assert [key for key in data if masked[key] != data[key]] == ["pan", "ssn"]
    assert private_values.restored(masked, None, data) == data
    assert all(type(value) is int for value in StandIns().replace(data).values())


@pytest.mark.parametrize(
    "holder",
    [
        lambda secret: {"access_token": secret},
        lambda secret: {"user:refreshToken": secret},
        lambda secret: {"auth": [{"client_secret": secret}]},
        lambda secret: {"headers": {"Authorization": f"Bearer {secret}"}},
        lambda secret: {"headers": {"X-Api-Key": secret}},
        lambda secret: {"new_password": secret},
        lambda secret: {"content": [{"text": json.dumps({"api_key": secret})}]},
        lambda secret: {"url": f"https://pay.example/v1?access_token={secret}&page=2"},
    ],
)
def test_a_credential_under_a_telling_key_is_masked_wherever_it_appears(holder):
    masked = Redactor().data({"answer": "Use qzx-7f3a9c21.", "result": holder("qzx-7f3a9c21")})
    assert "qzx" not in json.dumps(masked) + Redactor()("A later line quotes 'qzx-7f3a9c21'")


def test_a_password_that_is_a_common_word_is_masked_only_under_its_key():
    masked = Redactor().data({"password": "sunshine", "answer": "Expect sunshine."})
    assert masked["password"].startswith("(hidden secret") and masked["answer"] == "Expect sunshine."


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        ("PAY_API_KEY_PROD", "pk-7f3a9c21", True),
        ("DB_PASS", "hunter-2222", True),
        ("DB_PASSWORD", "correcthorsebattery", True),
        ("MYSQL_PWD", "correcthorsebattery", True),
        ("SLACK_TOKEN_2", "xoxb-7f3a9c21", True),
        ("PGPASSWORD", "90817263", True),
        ("DB_PASSWORD", "postgres", False),
        ("PARTITION_KEY", "customer_category", False),
        ("SSH_KEY_PATH", "/home/ada/.ssh/id", False),
        ("PWD", "/home/ada/shop", False),
        ("MAX_TOKENS", "10000000", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/ada/adc.json", False),
    ],
)
def test_a_variable_is_masked_by_its_name(name, value, is_masked):
    with mock.patch.dict(os.environ, {name: value}):
        assert Redactor()(f"It is {value}") == (f"It is (hidden {name})" if is_masked else f"It is {value}")


@pytest.mark.parametrize(
    ("text", "region"),
    [
        ("+1 415-867-5309", None),
        ("(415) 867-5309", "US"),
        ("+44 20 7946 0958", None),
        ("020 7946 0958", "GB"),
        ("+4915123456789", None),
        ("06 12 34 56 78", "FR"),
        ("+91 98765 43210", None),
    ],
)
def test_a_phone_number_becomes_another_valid_one_however_it_is_written(text, region):
    said, stored = StandIns().replace([f"It is {text} 2 days a week.", digits(text)])
    made_up = said.removeprefix("It is ").removesuffix(" 2 days a week.")
    assert made_up != text and re.sub(r"\d", "0", made_up) == re.sub(r"\d", "0", text)
    assert phonenumbers.is_valid_number(phonenumbers.parse(made_up, region))
    assert stored == digits(made_up)


def test_two_customers_stay_two_and_other_numbers_stay_as_they_are():
    others = ["order 123-456-7890", "2026-03-01 10:15", "01.03.2026", "ORD-4158675", "1767225600", "$1,234,567.00"]
    people = ["Ada@Mail.org", "ada@mail.org", "bob@mail.org", {"phone": "4158675309"}, {"mobile": 4158675310}]
    ada, ada_again, bob, one, other, *rest = StandIns().replace([*people, *others])
    assert ada == ada_again != bob and ada.endswith("@example.com")
    assert len({one["phone"], str(other["mobile"]), "4158675309", "4158675310"}) == 4
    assert rest == others


@pytest.mark.parametrize("piece", ["1", "1 ", "123456 x", "token=", "key", "a@", "a.", "password: abcdef1 "])
def test_a_long_text_takes_linear_time(piece):
    began = time.process_time()
    StandIns().replace(piece * (200_000 // len(piece)) + "@")
    assert time.process_time() - began < 10
