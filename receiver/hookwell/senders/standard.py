"""Standard Webhooks, and Svix, which sends the same headers under its own name."""

import base64
import hmac
import secrets

from hookwell.model import Reply, Request, Verification
from hookwell.senders.base import content_id
from hookwell.senders.hmac_sender import HmacSender
from hookwell.senders.keyring import Keyring, Secret


class Standard(HmacSender):
    name = "standard"
    title = "Standard Webhooks"
    signature_headers = ("webhook-signature", "svix-signature")
    markers = (*signature_headers, "webhook-challenge", "webhook-id", "svix-id")
    encoding = "base64"
    prefix = "v1,"
    signed = "{id}.{timestamp}.{body}"
    timestamp_from = ("header:webhook-timestamp", "header:svix-timestamp")
    id_from = ("header:webhook-id", "header:svix-id")
    name_from = ("body:type", "body:event_type")
    resource_from = ("body:data.id",)
    tolerance = 300
    timeout = 15
    retry_waits = (5, 300, 1800, 7200, 18000, 36000, 36000)

    def verify(self, request: Request, keyring: Keyring, now: float) -> Verification:
        challenge = request.header("webhook-challenge")
        if challenge is None:
            return super().verify(request, keyring, now)
        # A challenge is no delivery: it is answered whatever its own signature.
        finding = Verification(self.name, content_id(challenge.encode()), "(challenge)")
        key = keyring.key(self.name)
        if key is None:
            return self.bad_signature(key).mark(finding)
        proof_key = hmac.digest(self.key_bytes(key.secret), b"wev-v1", "sha256")
        proof = base64.b64encode(hmac.digest(proof_key, challenge.encode(), "sha256")).decode()
        finding.probe = True
        finding.handshake = Reply((("webhook-challenge-response", f"v1,{proof}"),))
        return finding

    def key_bytes(self, secret: Secret) -> bytes:
        if secret.reveal().startswith(("whpk_", "whsk_")):
            raise ValueError("it is an asymmetric key, and only whsec_ secrets are supported")
        encoded = secret.reveal().removeprefix("whsec_").rstrip("=")
        try:
            if key := base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True):
                return key
        except ValueError:
            pass
        raise ValueError("what follows whsec_ is not base64")

    def generate_secret(self) -> Secret:
        return Secret("whsec_" + base64.b64encode(secrets.token_bytes(24)).decode())

    def new_id(self) -> str:
        return "msg_" + secrets.token_hex(13)


SENDER = Standard()
