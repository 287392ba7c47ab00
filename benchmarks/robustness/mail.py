"""The fuzz target for mail and mailboxes, and its seeds."""

from pii_worker.formats import FORMATS

SEEDS = (
    b"""From a@example.org Tue Mar  4 10:12:00 2025
From: =?utf-8?q?Zo=C3=AB?= <a@example.org>
To: Team: "~, B" <b@example.org>, c@example.org (~);
Subject: =?gb2312?b?zfU=?= ~ \xc3\xa9
Message-ID: <~@example.org>
Date: Tue, 04 Mar 2025 10:12:00 +0100
Content-Type: multipart/mixed; boundary="b"

~
--b
Content-Type: text/plain; format=flowed; delsp=yes

> ~\x20
> b
begin 644 a
#86)C
--b
Content-Type: text/html; charset=latin1
Content-Transfer-Encoding: quoted-printable

<p>~=E9=
</p>
--b
Content-Disposition: attachment; filename*0*=utf-8''~%C3%A9; filename*1=.csv
Content-Transfer-Encoding: base64

YSxiCjEsMgo=
--b
Content-Type: message/rfc822

Content-Type: text/calendar

BEGIN:VCALENDAR
A:~
 b
--b--

From - Tue Mar  4 10:12:00 2025
Content-Type: image/~

\0
""",
)


def check(data: bytes) -> tuple[str, ...]:
    """Read `data`, and return its warnings. Unless it is refused, it can be built with any text in it."""
    document = FORMATS["mail"].read(data)
    edges = [edge for segment in document.segments for edge in segment[:2]]
    assert edges == sorted(edges) and all(0 <= edge <= len(document.text) for edge in edges)
    filled = [segment for segment in document.segments if segment.start < segment.end]
    for text in ("<A_1>", 'é\n"'):
        assert isinstance(document.rebuilt([(one.start, one.end, text) for one in filled]), bytes)
    return (*document.notes, *document.unread)
