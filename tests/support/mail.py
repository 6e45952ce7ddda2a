"""A real mail server on loopback."""

from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.rig import free_port


class MailServer:
    """Keeps what it is sent in `mails`. It answers `refusal` instead, while there is one."""

    def __init__(self):
        self.mails, self.refusal, port = [], None, free_port()
        self.url = f"mailto://127.0.0.1:{port}?from=cameras@example.org&to=master@example.org"
        self._server = Controller(self, "127.0.0.1", port, server_hostname="mail", ready_timeout=30)
        self._server.start()

    def close(self):
        self._server.stop()

    async def handle_DATA(self, _server, _session, envelope):
        if not self.refusal:
            self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return self.refusal or "250 OK"
