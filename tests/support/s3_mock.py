"""A scripted S3 and STS on loopback, whose signatures botocore checks."""

import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.backends import KEY_ID, SECRET
from support.scraping import Handler, listening

PAGE = 2  # keys in a listing's page


@dataclass
class Script:
    url: str
    keys: dict = field(default_factory=lambda: {KEY_ID: (SECRET, None)})  # with their tokens
    region: str = "us-east-1"
    objects: dict = field(default_factory=dict)
    failures: list = field(default_factory=list)  # statuses for the next requests; 0 hangs up
    requests: list = field(default_factory=list)  # (method, path, headers, time)
    identities: set = field(default_factory=set)  # the tokens that STS takes
    grants: list = field(default_factory=list)  # the forms that it granted
    grant_seconds: int = 3600
    before_put: Callable = id  # gets the key


def element(name, **children):
    inside = "".join(f"<{key}>{escape(str(value))}</{key}>" for key, value in children.items())
    return f"<{name}>{inside}</{name}>"


class _Aws(Handler):
    def refuse(self, status, code):
        # As S3's, the reply quotes the request.
        self.answer(status, element("Error", Code=code, Message=str(self.headers)).encode())

    def do_POST(self):
        script = self.server.script
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        form = {name: values[0] for name, values in parse_qs(body).items()}
        if form["WebIdentityToken"] not in script.identities:
            reply = element("Error", Code="InvalidIdentityToken", Message=body)
            return self.answer(400, reply.encode())
        script.grants.append(form)
        key_id = f"ASIA{len(script.grants)}"
        secret, token = script.keys[key_id] = f"hush{key_id}", f"hush/token+{key_id}=="
        until = datetime.fromtimestamp(time.time() + script.grant_seconds, UTC)
        grant = {"AccessKeyId": key_id, "SecretAccessKey": secret, "SessionToken": token}
        self.answer(200, element("Credentials", **grant, Expiration=f"{until:%FT%TZ}").encode())

    def objection(self, body):
        script = self.server.script
        said = dict(pair.split("=") for pair in self.headers["Authorization"].split()[1].split(","))
        key_id, _, region, *_ = said["Credential"].split("/")
        if key_id not in script.keys:
            return 403, "InvalidAccessKeyId"
        if region != script.region:
            return 400, "AuthorizationHeaderMalformed"
        secret, token = script.keys[key_id]
        if token != self.headers["X-Amz-Security-Token"]:
            return 400, "InvalidToken"
        needed = {name.lower() for name in self.headers if name.lower().startswith("x-amz-")}
        headers = {
            name: self.headers[name] for name in needed | {*said["SignedHeaders"].split(";")}
        }
        request = AWSRequest(self.command, script.url + self.path, headers, body)
        request.context["timestamp"] = headers["x-amz-date"]
        signer = S3SigV4Auth(Credentials(key_id, secret, token), "s3", region)
        text = signer.string_to_sign(request, signer.canonical_request(request))
        is_signed = said["Signature"] == signer.signature(text, request)
        if not is_signed or headers["x-amz-content-sha256"] != signer.payload(request):
            return 403, "SignatureDoesNotMatch"
        return None

    def page(self, query):
        keys = sorted(
            key for key in self.server.script.objects if key.startswith(query["prefix"][0])
        )
        start = int(query.get("continuation-token", ["a+/=0"])[0].removeprefix("a+/="))
        listed = "".join(element("Contents", Key=key) for key in keys[start : start + PAGE])
        more = f"<IsTruncated>{str(start + PAGE < len(keys)).lower()}</IsTruncated>"
        more += f"<NextContinuationToken>a+/={start + PAGE}</NextContinuationToken>"
        return f"<ListBucketResult>{more}{listed}</ListBucketResult>".encode()

    def do_GET(self):
        script = self.server.script
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        script.requests.append((self.command, self.path, self.headers, time.monotonic()))
        if script.failures:
            status = script.failures.pop(0)
            self.close_connection = not status
            return status and self.refuse(status, "SlowDown")
        if objection := self.objection(body):
            return self.refuse(*objection)
        url = urlsplit(self.path)
        key = "".join(unquote(url.path).split("/", 2)[2:])
        if url.query:
            return self.answer(200, self.page(parse_qs(url.query)))
        if self.command == "PUT":
            script.before_put(key)
            script.objects[key] = body
            return self.answer(200)
        if self.command == "DELETE":
            script.objects.pop(key, None)
            return self.answer(204)
        if key not in script.objects:
            return self.refuse(404, "NoSuchKey")
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = script.objects[key][first : last + 1]
        return self.answer(206, part) if part else self.refuse(416, "InvalidRange")

    do_PUT = do_DELETE = do_GET


@contextmanager
def mock_aws():
    with listening(_Aws) as server:
        server.script = Script(f"http://{server.address}")
        yield server.script
