import base64
import json

import pytest
from pydantic import SecretStr

from adminui.demo.standins.turnkey.wire import ApiError, check_stamp
from agenthost.wire import stamp

# A throwaway key's high-S signature, which Turnkey's own @turnkey/crypto accepts.
PUBLIC_KEY = "03fd65175501334dc30abcc6489015cb98d112909f68c36ed7d727e0c1f6e42a85"
BODY = (
    b'{"type":"ACTIVITY_TYPE_CREATE_USER_TAG","timestampMs":"1800000000000",'
    b'"organizationId":"11111111-1111-4111-8111-111111111111","parameters":{"userTagName":"agent","userIds":[]}}'
)
STAMP = (
    "eyJwdWJsaWNLZXkiOiIwM2ZkNjUxNzU1MDEzMzRkYzMwYWJjYzY0ODkwMTVjYjk4ZDExMjkwOWY2OGMzNmVkN2Q3MjdlMGMxZjZlNDJhODUiLC"
    "JzY2hlbWUiOiJTSUdOQVRVUkVfU0NIRU1FX1RLX0FQSV9QMjU2Iiwic2lnbmF0dXJlIjoiMzA0NTAyMjAyNmFkZmY2ODMyY2JhZmZlM2UyNTVk"
    "MDNkOTgwODhkNzVhMzgyMjQxNzczMjZhMmNhNGM1OWRlNGE0NTZhNTdiMDIyMTAwZjI3MmU3MWQxZDA0NzQ4M2NkNDdlNjdlM2NlYzk2MmJjOD"
    "M2MjA0YjBkNzZkMmVhZWYzNzY4OTY2MjYyODdkZCJ9"
)
FIELDS = json.loads(base64.urlsafe_b64decode(STAMP + "=="))


def encoded(fields):
    return base64.urlsafe_b64encode(json.dumps(fields).encode()).decode()


@pytest.mark.parametrize("header", [STAMP, encoded(dict(reversed(FIELDS.items())))], ids=["as made", "respaced"])
def test_both_verifiers_accept_the_known_vector_and_refuse_one_more_byte(header):
    assert stamp.verify(BODY, SecretStr(header)) == check_stamp(header, BODY).public_key == PUBLIC_KEY
    with pytest.raises(stamp.InvalidStamp, match="not over this body"):
        stamp.verify(BODY + b" ", SecretStr(header))
    with pytest.raises(ApiError, match="could not verify"):
        check_stamp(header, BODY + b" ")


def test_the_fingerprint_is_turnkeys():
    assert stamp.fingerprint(BODY) == "sha256:385b60b416c6568e2682029ae1e07bf01602658849bb84b133418d31f6f178c1"


MALFORMED = [[], "text", {}, {**FIELDS, "scheme": "other"}, {**FIELDS, "publicKey": 3}, {**FIELDS, "signature": "zz"}]


@pytest.mark.parametrize("header", ["", "é", "not a stamp", encoded("x" * 2000), *map(encoded, MALFORMED)], ids=len)
def test_a_malformed_stamp_is_refused(header):
    with pytest.raises(stamp.InvalidStamp):
        stamp.verify(BODY, SecretStr(header))
    with pytest.raises(ApiError):
        check_stamp(header, BODY)


def test_a_saved_key_keeps_its_leading_zeros_and_is_never_shown():
    key = stamp.Key.load(SecretStr(" " + "00AB" * 16 + "\r\n"))
    assert key.private_key.get_secret_value() == "00ab" * 16
    assert stamp.verify(BODY, key.stamp(BODY)) == key.public_key
    assert "00ab00ab" not in repr((key, key.private_key))
    assert "eyJ" not in repr(key.stamp(BODY))


@pytest.mark.parametrize("text", ["", "ab" * 31, "0" * 64, "f" * 64, "g" * 64, PUBLIC_KEY])
def test_a_bad_private_key_is_refused(text):
    with pytest.raises(stamp.InvalidKey):
        stamp.Key.load(SecretStr(text))


def test_a_public_key_must_be_a_compressed_point_on_the_curve():
    assert stamp.is_public_key(PUBLIC_KEY)
    off_curve = "02" + "0" * 63 + "1"
    assert not any(map(stamp.is_public_key, [off_curve, PUBLIC_KEY[2:], "04" + PUBLIC_KEY[2:], PUBLIC_KEY + "\n"]))
