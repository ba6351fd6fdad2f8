"""No part of a mail is lost without a word, and none costs the others."""

import base64

import pytest

from tests.support.office_markup import reading
from tillerman.documents.readers.reading import Unreadable

FORWARDED = "Subject: Sum\nMIME-Version: 1.0\n\nIt is 42.\n"
ENCRYPTED = "Subject: Two\nContent-Type: application/pkcs7-mime; smime-type=enveloped-data\n\nx\n"


def with_part(part):
    head = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=x\n\n"
    return reading(f"{head}--x\n\nSee below.\n--x\n{part}--x--\n".encode(), "a.eml")


def test_a_bounce_says_whom_the_mail_did_not_reach():
    status = "Reporting-MTA: dns; example.org\n\nFinal-Recipient: rfc822; bob@example.org\n"
    found = with_part(f"Content-Type: message/delivery-status\n\n{status}")
    assert "bob@example.org" in found.text


def test_a_forwarded_mail_is_read_though_it_is_encoded():
    head = "Content-Type: message/rfc822\nContent-Transfer-Encoding: BASE64\n\n"
    assert "It is 42." in with_part(head + base64.encodebytes(FORWARDED.encode()).decode()).text
    assert "It is 42." in with_part(head + FORWARDED).text


def test_an_encrypted_message_does_not_cost_the_rest_of_its_mailbox():
    start = "From ann@example.org Mon Jan  1 00:00:00 2024\n"
    found = reading(f"{start}{FORWARDED}\n{start}{ENCRYPTED}".encode(), "a.mbox")
    assert "It is 42." in found.text
    assert found.left_out == ["message 2 (it is encrypted)"]
    with pytest.raises(Unreadable, match="is encrypted"):
        reading(ENCRYPTED.encode(), "a.eml")
