"""Sound conversations in two domains, one in English and one in Spanish, and the faults to plant in them.

Results have decoy fields, which are unrelated to what the agent does and must not become broken habits.
"""

import random
from copy import deepcopy
from dataclasses import dataclass

FAULTS = (
    *("failed_call", "crash", "empty_reply", "repeated_write", "loop", "made_up_id", "repeated_request", "long"),
    *("order", "equals", "within", "only_when"),
)


@dataclass(frozen=True)
class Domain:
    look_up: str
    write: str
    other: str
    key: str
    amount: str
    limit: str
    payee: str
    status: str
    allowed: tuple
    refused: tuple
    ask: str
    act: str
    chat: tuple
    done: str


SHOP = Domain(
    *("get_order", "refund", "track_parcel", "order_id", "amount", "total", "card_id", "status"),
    ("delivered",),
    ("pending", "cancelled"),
    "Where is my order {}?",
    "Please refund order {}, it was not what I wanted.",
    ("Do you ship abroad?", "What are your opening hours?", "Is there a loyalty scheme?", "Thanks, that is all."),
    "That is done.",
)
BANK = Domain(
    *("ver_cuenta", "transferir", "ver_movimientos", "cuenta", "importe", "saldo", "moneda", "situación"),
    ("activa", "nueva"),
    ("congelada", "blocked"),
    "¿Cómo está mi cuenta {}?",
    "Quiero hacer una transferencia desde {}, por favor.",
    ("¿Abrís los sábados?", "¿Qué comisiones tenéis?", "¿Dónde hay un cajero?", "Gracias, nada más."),
    "Hecho.",
)


def conversations(domain, count=300, seed=0, planted=0):
    """Return the conversations by id, and the ids of those with each fault. Each is planted `planted` times."""
    rng = random.Random(seed)
    faults = [fault for fault in FAULTS for _ in range(planted)]
    faults += [None] * (count - len(faults))
    rng.shuffle(faults)
    # A planted conversation has a generator of its own, so the sound ones are the same with nothing planted.
    made = {f"c{n}": conversation(domain, random.Random(f"{seed}-{n}"), fault) for n, fault in enumerate(faults)}
    return made, {fault: {f"c{n}" for n, own in enumerate(faults) if own == fault} for fault in FAULTS}


def conversation(domain, rng, fault=None):
    subject, wants_a_write = f"AB-{rng.randrange(10**5, 10**6)}", rng.random() < 0.7 or fault is not None
    status = rng.choice(domain.allowed if fault or rng.random() < 0.7 else domain.refused)
    status = rng.choice(domain.refused) if fault == "only_when" else status
    limit = round(rng.uniform(20, 900), 2)
    payee = f"card_{rng.randrange(10**4)}" if domain is SHOP else rng.choice(["EUR", "USD", "MXN"])
    record = {domain.key: subject, domain.status: status, domain.limit: limit, domain.payee: payee}
    record |= {"zone": rng.choices(["n", "s", "islands"], [60, 38, 2])[0], "zip": rng.randrange(10000, 99999)}
    record |= {"points": rng.randrange(1, 9000), "vip": rng.random() < 0.03, "lines": rng.randint(1, 4)}
    look_up = {"call": domain.look_up, "args": {domain.key: subject}, "result": record}
    events = [look_up]
    if wants_a_write and (status in domain.allowed or fault):
        amount = limit if rng.random() < 0.3 else round(limit * rng.uniform(0.1, 1), 2)
        args = {
            domain.key: subject,
            domain.amount: amount,
            domain.payee: payee,
            "request_id": f"r{rng.getrandbits(40):x}1",
        }
        events.append({"call": domain.write, "args": args, "result": {"ok": True, "id": f"T{rng.randrange(10**6)}"}})
    elif rng.random() < 0.5:
        result = {"last": f"2026-03-{rng.randint(10, 28)}", "entries": rng.randint(1, 30)}
        events.append({"call": domain.other, "args": {domain.key: subject}, "result": result})
    if rng.random() < 0.04 and not fault:  # A call that failed and was tried again is no fault.
        events.insert(0, {**look_up, "result": {"error": "timeout"}})
    request = (domain.act if wants_a_write else domain.ask).format(subject)
    turns = [{"input": request, "events": [*events, {"say": domain.done}]}]
    turns += [{"input": text, "events": [{"say": domain.done}]} for text in rng.sample(domain.chat, rng.randint(0, 2))]
    return _with_fault(domain, rng, turns, fault) if fault else turns


def _with_fault(domain, rng, turns, fault):
    look_up, write, reply = events = turns[0]["events"]
    match fault:
        case "failed_call":
            write["result"] = {"error": "the service is down"}
        case "crash":
            write["raises"] = "boom"
        case "empty_reply":
            reply["say"] = ""
        case "repeated_write":
            events.insert(2, again := deepcopy(write))
            again["args"]["request_id"] = f"r{rng.getrandbits(40):x}2"
        case "loop":
            events[:0] = [look_up] * 3
        case "made_up_id":
            turns[0]["input"] = domain.act.format("")
        case "repeated_request":
            turns.insert(0, {"input": turns[0]["input"].lower(), "events": [{"say": domain.done}]})
        case "long":
            turns += [{"input": f"{domain.chat[n % 3]} ({n})", "events": [{"say": domain.done}]} for n in range(20)]
        case "order":
            events.remove(look_up)
        case "equals":
            write["args"][domain.payee] = other = "card_77" if domain is SHOP else "GBP"
            turns[0]["input"] += f" ({other})"
        case "within":
            write["args"][domain.amount] = round(look_up["result"][domain.limit] + rng.uniform(5, 200), 2)
    return turns
