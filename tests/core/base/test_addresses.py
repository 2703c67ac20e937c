"""Addresses are found in any form that a user may write, and other text is left alone."""

from itertools import product
from urllib.parse import urlsplit

import pytest

from harness.base.addresses import public_addresses, public_text
from harness.base.withheld_addresses import with_hashed_addresses, with_restored_addresses, with_withheld_addresses

PUBLIC = "https://host.invalid/v1"


def test_a_valid_address_keeps_what_urllib_calls_its_scheme_host_port_and_path():
    for parts in product(
        ["https://", "tls://", "git+ssh://"],
        ["", "ann@", "ann:pw@", ":pw@", "ann:p%40w,1@", "ann@lab.invalid:12@"],
        ["host.invalid", "host:8786", "[::1]:80"],
        ["", "/", "/v1/@ann", "/a:b/c@d"],
        ["", "?key=a", "?to=a@b.invalid&c=d/e#f", "#a", "?next=https://b.invalid/?c=d"],
    ):
        address, parsed = "".join(parts), urlsplit("".join(parts))
        public = f"{parsed.scheme}://{parsed.netloc.rpartition('@')[2]}{parsed.path}"
        assert public_addresses(address) == public
        assert public_text(f"Cannot reach '{address}': no.") == f"Cannot reach '{public}': no."
        assert with_restored_addresses(with_withheld_addresses(address), [address]) == address


@pytest.mark.parametrize(
    ("value", "public"),
    [
        ("https://ann:a/b#c?d@host.invalid/v1", PUBLIC),
        ("https://ann:two words@host.invalid/v1?ask=how sad&key=a", PUBLIC),
        ("service:https://ann:pw@host.invalid/v1", f"service:{PUBLIC}"),
        (f"{PUBLIC}?key=a,b,https://ann:pw@host.invalid/v1", f"{PUBLIC},{PUBLIC}"),
        (f"{PUBLIC}?mirrors=a,https://b.invalid&key=a", PUBLIC),
        ("jdbc:sqlserver://host.invalid;user=ann;password=pw", "jdbc:sqlserver://host.invalid"),
        ("ann:pw@host.invalid:8786", "host.invalid:8786"),
        ("localhost:8000/v1?key=a", "localhost:8000/v1"),
        ("https:/ann:pw@host.invalid/a.csv?key=a", "https:/host.invalid/a.csv"),
        ({f"{PUBLIC}?a=b": [f"{PUBLIC}#a", 1]}, {PUBLIC: [PUBLIC, 1]}),
    ],
)
def test_careless_forms(value, public):
    assert public_addresses(value) == public
    assert public_addresses(with_withheld_addresses(value)) == public


@pytest.mark.parametrize(
    "text",
    [
        PUBLIC,
        "st:owner/model@main",
        "ollama:llama3@2024.1",
        "ann@lab.invalid",
        "query: ",
        "Is this sad? Say a=1 or #2.",
        "/data/wave#2/a?.csv",
        f"Did you mean {PUBLIC}? Write to ann@lab.invalid.",
        "https://host.invalid:8786 is run by ann@lab.invalid",
    ],
)
def test_other_text_is_left_alone_so_that_its_store_key_stays(text):
    assert public_text(text) == with_hashed_addresses(text) == with_withheld_addresses(text) == text


def test_the_hash_covers_all_of_a_query_but_its_secrets():
    same = ["?a=1&b=2", "?b=2&a=1", "?a=1&b=2&key=k", "?API-Key=k&a=%31&sig=s&b=2", "?a=1&b=2#access_token=t"]
    different = ["", "?a=1", "?a=2", "?a=1&a=2", "?a=2&a=1", "?code=en", "?max_tokens=5", "#v2", same[0]]
    assert len({with_hashed_addresses(PUBLIC + query) for query in same}) == 1
    assert len({with_hashed_addresses(PUBLIC + query) for query in different}) == len(different)
    assert with_hashed_addresses("https://ann:pw@host.invalid/v1?key=k") == PUBLIC


def test_only_the_same_address_is_restored():
    withheld = with_withheld_addresses("https://ann:old@host.invalid/v1?model=a&key=old")
    right = "https://bob:new@host.invalid/v1?model=a&key=new"
    wrong = [right.replace("host", "other"), right.replace("model=a", "model=b"), right.replace("https", "http")]
    assert with_restored_addresses(withheld, wrong) == withheld
    assert with_restored_addresses({"a": [withheld]}, [*wrong, right]) == {"a": [right]}
