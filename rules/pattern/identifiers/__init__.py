"""Standard identifiers: kinds in the pattern language that are found by their characters, whatever the tokens."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from macgraph.rules.pattern.identifiers import accounts, addresses, credentials, national, phones, quantities
from macgraph.rules.pattern.identifiers.scanning import Scan
from macgraph.state.example import Range


class Identifier(NamedTuple):
    """A kind of identifier: its name in the singular and the plural, and its finder."""

    one: str
    several: str
    find: Callable[[Scan], Iterable[Range]]


IDENTIFIERS = {
    "email": Identifier("an e-mail address", "e-mail addresses", addresses.find_emails),
    "link": Identifier("a web address", "web addresses", addresses.find_links),
    "ip-address": Identifier("an IP address", "IP addresses", addresses.find_ip_addresses),
    "phone": Identifier("a phone number", "phone numbers", phones.find_phones),
    "card": Identifier("a payment card number", "payment card numbers", accounts.find_cards),
    "iban": Identifier("an IBAN", "IBANs", accounts.find_ibans),
    "national-id": Identifier("a national identity number", "national identity numbers", national.find_national_ids),
    "secret": Identifier("a key or token", "keys and tokens", credentials.find_secrets),
    "password": Identifier("a password", "passwords", credentials.find_passwords),
    "date": Identifier("a date", "dates", quantities.find_dates),
    "time": Identifier("a time of day", "times of day", quantities.find_times),
    "age": Identifier("an age", "ages", quantities.find_ages),
    "money": Identifier("a sum of money", "sums of money", quantities.find_sums),
}


def find_identifiers(kind: str, scan: Scan) -> list[Range]:
    """The ranges of one kind of identifier in a view's text. None crosses a NUL, which separates texts."""
    return sorted(set(IDENTIFIERS[kind].find(scan)))
