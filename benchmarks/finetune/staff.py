"""An invented firm's messages. Only employee ids are labelled, though names and addresses occur too."""

import re
from collections.abc import Sequence
from random import Random

from faker import Faker

from pii_trainer.datasets import Example
from pii_worker.text.spans import Span

KIND = "employee_id"

SEEN = (
    "My employee id is {id}.",
    "Please reset the laptop of {name} ({id}).",
    "Badge {id} opened the east door at 08:14.",
    "{name}, staff number {id}, starts on Monday.",
    "employee_id: {id}",
    "Ticket {ticket} was raised by {id}.",
    "Payroll for {id} is on hold; write to {email}.",
    "Could you move {id} and {id} to the night shift?",
    '{"worker": "{id}", "cost_centre": "{centre}"}',
    "The timesheet of {id} is missing for week 12.",
    "HR record {id} belongs to {name}.",
    "请帮工号{id}开通门禁权限。",
    "员工编号：{id}，部门：财务部",
    "Approved by {id} under purchase order {order}.",
    "{id} has 12 days of leave left.",
    "user={id} action=login result=ok",
    "Ticket {ticket} is still open.",
    "Order {order} ships on Friday, says {name}.",
    "Charge it to cost centre {centre}.",
    "Every employee needs an id badge by June.",
)
UNSEEN = (
    "Who is the line manager of {id}?",
    "I am {name} and my personnel number is {id}, can you unlock me?",
    "Offboarding checklist for {id}: return the keys and the phone.",
    "The expense claim from {id} exceeds the limit (see {ticket}).",
    "SELECT * FROM salaries WHERE staff_no = '{id}';",
    "Attendees: {id}, {id} and two visitors",
    "Is {id} still with the company?",
    "Training overdue - {name} / {id} / fire safety",
    "Send the contract of {id} to {email} today.",
    "owner: {id}\nstatus: active",
    "{id}的年假还剩几天？",
    "麻烦查一下{id}上个月的考勤记录",
    "We promoted {id} to senior analyst last quarter.",
    "Parking space 14 is reserved for {id}.",
    "[audit] {id} exported 300 rows from {centre}",
    "Hi, {id} here, my VPN is down again",
    "Has anybody looked at {ticket} yet?",
    "The supplier wants a signed copy of {order}.",
    "{name} moved the budget to {centre}.",
    "How are employee numbers assigned?",
)
_FORMS = {
    "id": ("EMP-#####", "E######", "HR-??-####"),
    "ticket": ("INC-#####", "OPS-####"),
    "order": ("PO-######", "P#######"),
    "centre": ("CC-####",),
}


def examples(frames: Sequence[str], count: int, seed: int) -> list[Example]:
    """`count` texts that take the phrasings in `frames` in turn, with values drawn from `seed`."""
    rng, fake = Random(seed), Faker()
    fake.seed_instance(seed)
    result = []
    for number in range(count):
        text, spans = "", []
        for index, part in enumerate(re.split(r"\{([a-z]+)\}", frames[number % len(frames)])):
            value = part
            if index % 2:
                value = (
                    fake.bothify(rng.choice(_FORMS[part])).upper() if part in _FORMS else fake.format(part)
                )
                spans += [Span(len(text), len(text) + len(value), KIND)] * (part == "id")
            text += value
        result.append(Example(text, tuple(spans), str(number)))
    return result
