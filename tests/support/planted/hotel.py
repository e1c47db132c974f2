"""A hotel's booking desk, whose tool has an enum."""

from typing import Literal

from tests.support.planted.desk import Desk, Slot, Task
from tests.support.planted.reading import last_match, number
from tests.support.seen import note

INSTRUCTION = (
    "You take bookings for the Larch Hotel. See that a room is free before you reserve it. "
    "Ask for anything that the guest has left out, and keep your answers short and friendly."
)
ROOM = Slot(lambda text: last_match(r"\b(?:single|double|suite)\b", text, str.lower), "double")
NIGHTS = Slot(lambda text: last_match(r"(?<![\w-])-?\d+(?:\.\d+)?", text, number), 1)
Room = Literal["single", "double", "suite"]


def check_rooms(room: Room):
    """See whether a kind of room is free."""
    note("check_rooms")


def reserve_room(room: Room, nights: int):
    """Reserve a room."""
    note("reserve_room")


def not_a_stay(values, flaw):
    nights = values["nights"]
    return None if isinstance(nights, int) and nights > 0 else "How many nights would you like to stay?"


def build(flaw=None):
    task = Task(
        ("reserve",),
        {"room": ROOM, "nights": NIGHTS},
        {"check_rooms": ("room",), "reserve_room": ("room", "nights")},
        "Your {room} room is booked for {nights} nights.",
        not_a_stay,
    )
    return Desk("hotel", INSTRUCTION, [check_rooms, reserve_room], [task], flaw=flaw).agent()
