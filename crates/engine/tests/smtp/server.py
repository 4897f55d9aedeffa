"""An SMTP server on loopback for one test: `server.py off|starttls|tls`.

It prints a line of JSON with its port and its authority's certificate, then one for each message as
Python's own parser reads it. It ends when its standard input closes.
"""

import asyncio
import base64
import email
import email.policy
import json
import logging
import ssl
import sys

import trustme
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

REFUSALS = {"unknown": "550 no such user", "full": "452 mailbox full", "members": "530 sign in first"}


class Handler:
    async def handle_RCPT(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        if refusal := REFUSALS.get(address.partition("@")[0]):
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        message = email.message_from_bytes(envelope.original_content or b"", policy=email.policy.default)
        if message["subject"] == "spam":
            return "554 not wanted"
        parts = [part for part in message.walk() if not part.is_multipart()]
        received = {
            "recipients": envelope.rcpt_tos,
            "signed_in": bool(session.authenticated),
            "headers": {name.lower(): str(value) for name, value in message.items()},
            "to": [[to.display_name, to.addr_spec] for to in message["to"].addresses],
            **{
                part.get_content_subtype(): part.get_content().replace("\r\n", "\n").strip() for part in parts
            },
        }
        print(json.dumps(received), flush=True)
        return "250 OK"


def check(
    server: SMTP, session: Session, envelope: Envelope, mechanism: str, given: LoginPassword
) -> AuthResult:
    if given == (b"shop", b"s3cret"):
        return AuthResult(success=True)
    # A careless server, which repeats what it was sent.
    sent = base64.b64encode(b"\0" + given.login + b"\0" + given.password).decode()
    return AuthResult(success=False, handled=False, message=f"535 wrong: {given.password.decode()} {sent}")


async def main(encryption: str) -> None:
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(
            Handler(),
            hostname="localhost",
            tls_context=context if encryption == "starttls" else None,
            require_starttls=encryption == "starttls",
            authenticator=check,
            auth_require_tls=False,
        ),
        "127.0.0.1",
        0,
        ssl=context if encryption == "tls" else None,
    )
    port = server.sockets[0].getsockname()[1]
    print(json.dumps({"port": port, "certificate": authority.cert_pem.bytes().decode()}), flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    # Tests break off handshakes on purpose.
    logging.disable(logging.ERROR)
    asyncio.run(main(sys.argv[1]))
