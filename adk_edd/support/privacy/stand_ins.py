"""Replaces a customer's private data with realistic fake values when a real conversation becomes a test case.

The fake values are called stand-ins. A mask is the placeholder that replaces a credential or a private value in stored
data.
"""

import re
import string
from collections.abc import Iterator
from random import Random
from typing import TypeVar

from adk_edd.support.data import digest
from adk_edd.support.privacy import private_values
from adk_edd.support.privacy.identifiers import find_identifiers, has_non_personal_label, is_valid
from adk_edd.support.privacy.masking import UNMASKED_FIELDS, Redactor
from adk_edd.support.privacy.rewriting import rewritten, values_in

T = TypeVar("T")

# Commands show this warning to the user after making such a case.
NOTICE = (
    "Emails, phone numbers, card numbers, national ids and credentials in a conversation are replaced by made-up "
    "values. Names, addresses and what attached files hold cannot be detected, so read each new case before you "
    "commit it."
)

_EMAIL = re.compile(
    r"(?:(?<=\\[nrt])|(?<![A-Za-z0-9\u00c0-\u024f_%+\\-]))[A-Za-z0-9\u00c0-\u024f_][A-Za-z0-9\u00c0-\u024f_.%+'-]{0,63}"
    r"(?P<at>@|%40)(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}+(?!:[\w.-]+/)"  # The lookahead excludes Git remotes.
)
_NUMBER = re.compile(
    r"(?:(?<=\\[nrt])|(?<![A-Za-z0-9+#])(?<![A-Za-z0-9][.-]))"
    r"\+?\(?\d(?:\)?[ \u00a0.-]?\(?\d){6,16}(?![A-Za-z0-9]|[.:]\d)"
)
_FOUR_DIGITS = re.compile(r"(?<!\w)(?<!\d[ .,/-])(?<!hidden card )\d{4}(?!\w|[ .,/-]\d| #)")
_NORTH_AMERICAN = re.compile(r"(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}")
_DATE = re.compile(r"\d{4}[.-]\d\d[.-]\d\d(?![.-]?\d)|\d\d?[.-]\d\d?[.-]\d{4}(?!\d)")
_PHONE_LABEL = re.compile(
    r"(?:phone|mobile|(?<![a-z])(?:tel|cell|fax|sms|whatsapp|msisdn|call me|text me|reach me))[^\d\n.,;]{0,25}$",
    re.IGNORECASE,
)
# A number that is written with a leading 0, and with no country code, is tried as a number of each of these.
_REGIONS = ("GB", "DE", "FR", "IT", "NL", "AU", "IN", "JP", "KR", "BR")
# Only this many last digits are replaced, so the country and area code stay. They also identify a number however it is
# formatted.
_LOCAL_DIGITS = 7
_TRIES = 100_000
_IBAN_COUNTRIES = {15: "NO", 16: "BE", 18: "DK", 20: "AT", 21: "CH", 22: "DE", 24: "SE", 25: "PT", 27: "FR", 28: "PL"}
# These ids encode a date and place of birth, and random characters would seldom give valid ones.
_STARTS = {
    "nino": "AB",
    "nie": "X",
    "codice_fiscale": "XXXXXX80A01H",
    "curp": "XEXX800101HDF",
    "ric": "11010119800101",
    "rrn": "8001011",
}


class StandIns:
    """Replaces private values by made-up ones of the same form. A value has the same stand-in wherever it appears.

    `keep` is text from the user's project, such as the agent's instructions. A value found in it is not replaced.
    """

    def __init__(self, keep: str = "") -> None:
        self._keep = keep
        self._kept_emails = set(map(_address, _emails_in(keep)))
        self._kept_phones = {_local_part(number[0]) for number in _NUMBER.finditer(keep)}
        self._phones: dict[str, str] = {}
        self._emails: set[str] = set()
        self._labels: set[str] = set()
        self._card_endings: dict[str, str] = {}

    def replace(self, value: T) -> T:
        """Return data or a trace with stand-ins for its private values, whether those were masked already or not."""
        for text, key in values_in(value, UNMASKED_FIELDS):
            self._note_card_endings(text, key)
        value = private_values.restored(Redactor().data(value), None, self._keep, UNMASKED_FIELDS)
        self.note(value)
        return rewritten(value, self._replaced, UNMASKED_FIELDS)

    def note(self, value: object) -> None:
        """Note the private values in this data, so that they are replaced wherever else they appear."""
        for text, key in values_in(value, UNMASKED_FIELDS):
            self._note(text, key)

    def replace_noted(self, value: T) -> T:
        """Replace only the values that were noted earlier. Use this for checks, which may quote the agent's values."""
        masked = private_values.PrivateValues(only=self._labels).data(value)
        return rewritten(masked, self._replaced, UNMASKED_FIELDS)

    def _note(self, text: str, key: str) -> None:
        self._labels.update(mask["label"] for mask in private_values.MASK.finditer(text))
        self._emails.update(set(map(_address, _emails_in(text))) - self._kept_emails)
        for number in _NUMBER.finditer(text):
            phone = _phone_at(number, key)
            if phone and (local := _local_part(phone)) not in {*self._phones, *self._kept_phones}:
                self._phones[local] = _made_up_local_part(phone, taken={local, *self._phones.values()})

    def _note_card_endings(self, text: str, key: str) -> None:
        """Note each card's fake last four digits, because an agent often refers to a card by those alone."""
        for card in (text[start:end] for start, end, kind in find_identifiers(text, key) if kind == "card"):
            mask = private_values.MASK.fullmatch(private_values.PrivateValues().text(card))
            if mask and card not in self._keep:
                self._card_endings[card[-4:]] = _made_up(mask)[-4:]

    def _replaced(self, value: str | int, key: str) -> str | int:
        text = _EMAIL.sub(self._email, str(value)) if "@" in str(value) or "%40" in str(value) else str(value)
        text = _NUMBER.sub(self._phone, text) if self._phones else text
        text = _FOUR_DIGITS.sub(lambda four: self._card_endings.get(four[0], four[0]), text)
        if isinstance(value, int):
            return int(text)
        return private_values.with_masks_replaced(text, _made_up)

    def _email(self, email: re.Match[str]) -> str:
        address = _address(email)
        return f"user-{digest(address)[:5]}{email['at']}example.com" if address in self._emails else email[0]

    def _phone(self, number: re.Match[str]) -> str:
        for start in _starts_of(number[0]):
            if local := self._phones.get(_local_part(start)):
                return _with_local_part(start, local) + number[0][len(start) :]
        return number[0]


def with_made_up_values(value: T, authored: object) -> T:
    """Return data from a run with a made-up value for each card, id or secret, masked or not, so that it can run again.

    A value that is also in `authored`, such as a test card that the case gives, stays or is put back.
    """
    value = private_values.restored(Redactor().data(value), None, authored, UNMASKED_FIELDS)
    return rewritten(value, lambda item, key: private_values.with_masks_replaced(item, _made_up), UNMASKED_FIELDS)


def _made_up(mask: re.Match[str]) -> str:
    """Return a value of the mask's kind and layout. It depends on the mask alone, so every command gives the same."""
    kind, random = mask["kind"], Random(mask["label"])
    if kind == private_values.SECRET:
        return str(random.randrange(10**9, 10**10)) if mask["number"] else f"made-up-{mask['label'].replace(' ', '-')}"
    places = re.findall("[#A]", mask["layout"] or "#" * 9)
    start = _start_of(kind, places)
    characters = start
    for _ in range(_TRIES):
        rest = (random.choice(string.digits if place == "#" else string.ascii_uppercase) for place in places)
        characters = start + "".join(rest)[len(start) :]
        if kind == "iban":
            characters = _with_iban_check_digits(characters)
        if kind == "iban" or is_valid(kind, characters):
            break
    return private_values.apply_layout(characters, mask["layout"] or "#" * 9)


def _start_of(kind: str, places: list[str]) -> str:
    """Return first characters that a value of this kind may have."""
    if kind == "card":
        return {14: "360000", 15: "370000", 17: "620000", 18: "620000"}.get(len(places), "400000")
    if kind == "iban":
        with_letters = {22: "GB", 18: "NL", 27: "IT"} if "A" in places[2:] else {}
        return (_IBAN_COUNTRIES | with_letters).get(len(places), "XX")
    return _STARTS.get(kind, "1" if places[0] == "#" else "")


def _with_iban_check_digits(iban: str) -> str:
    from stdnum.iban import calc_check_digits

    return f"{iban[:2]}{calc_check_digits(iban)}{iban[4:]}"


def _emails_in(text: str) -> Iterator[re.Match[str]]:
    return _EMAIL.finditer(text if "@" in text or "%40" in text else "")


def _address(email: re.Match[str]) -> str:
    return email[0].replace("%40", "@").casefold()


def _starts_of(number: str) -> list[str]:
    """Return the number, and then each shorter start of it that ends before a space, as other digits may follow."""
    ends = [len(number), *(space.start() for space in reversed(list(re.finditer(r"\s", number))))]
    return [number[:end] for end in ends if len(_local_part(number[:end])) == _LOCAL_DIGITS]


def _phone_at(number: re.Match[str], key: str) -> str | None:
    """Return the phone number that this stretch of digits starts with, if it is one."""
    before = number.string[max(0, number.start() - 40) : number.start()]
    if _DATE.match(number[0]) or has_non_personal_label(number.string, number.start(), key):
        return None
    if phones := list(filter(_is_written_as_a_phone, _starts_of(number[0]))):
        # A digit that stands alone at the end more likely belongs to the next words.
        return next((phone for phone in phones if not phone[-2].isspace()), phones[0])
    return number[0] if _PHONE_LABEL.search(before or key) else None


def _is_written_as_a_phone(text: str) -> bool:
    if _NORTH_AMERICAN.fullmatch(text):
        return True
    if text.startswith("+"):
        return _is_a_number_of(text, None, exactly=False)
    is_national = text.lstrip("(").startswith("0") and not text.isdecimal() and len(re.findall(r"\d", text)) >= 9
    return is_national and any(_is_a_number_of(text, region, exactly=True) for region in _REGIONS)


def _is_a_number_of(text: str, region: str | None, *, exactly: bool) -> bool:
    """Return whether the number is in a range that the region uses, or with `exactly=False`, has a possible length."""
    import phonenumbers

    try:
        number = phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_valid_number(number) if exactly else phonenumbers.is_possible_number(number)


def _made_up_local_part(phone: str, taken: set[str]) -> str:
    """Return other last digits, with which the number is valid wherever it was valid before."""
    random = Random(digest(_local_part(phone))[:4])
    regions = [None] if phone.startswith("+") else ["US", *_REGIONS]
    region = next(([candidate] for candidate in regions if _is_a_number_of(phone, candidate, exactly=True)), [])
    local = ""
    for attempt in range(1000):
        # North America reserves 555-0100 to 555-0199 for fiction.
        local = f"55501{random.randrange(100):02}" if attempt < 10 else str(random.randrange(10**6, 10**7))
        is_as_valid = all(
            _is_a_number_of(_with_local_part(phone, local), valid_region, exactly=True) for valid_region in region
        )
        if is_as_valid and local not in taken:
            break
    return local


def _local_part(number: str) -> str:
    return re.sub(r"\D", "", number)[-_LOCAL_DIGITS:]


def _with_local_part(number: str, local: str) -> str:
    digits = iter(re.sub(r"\D", "", number)[:-_LOCAL_DIGITS] + local)
    return re.sub(r"\d", lambda digit: next(digits), number)
