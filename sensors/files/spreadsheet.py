"""Keeps a name in a CSV file from being run as a formula."""

import re

_FORMULA = re.compile(r"'* *[-=+@]")  # how one begins, once or more disarmed


def disarmed(text: str) -> str:
    return "'" * bool(_FORMULA.match(text)) + text


def as_typed(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
