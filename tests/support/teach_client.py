"""An HTTP client for a test's own `teach` server."""

import json
import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

from clwe_spacy import read

SUBJECTS = ["delivery", "payment", "account"]
SUBJECT_OPTIONS = {"task": "subject", "labels": SUBJECTS}


def read_saved_labels(tmp_path):
    """Return the subject of each record in `tmp_path / "labels"`, by id."""
    return {record.id: record.labels.get("subject") for record in read(tmp_path / "labels")}


class TeachClient:
    def __init__(self, address):
        self.url = urlsplit(address)
        page = self.request("/")[1].decode()
        data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
        self.keys = {item["id"]: item["key"] for item in data["items"]}
        self.choices = data["tasks"][0]["labels"]

    def request(self, path, body=None, headers=None, query=None):
        connection = HTTPConnection(self.url.hostname, self.url.port, timeout=30)
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        target = f"{path}?{self.url.query if query is None else query}"
        headers = {"Content-Type": "application/json"} | (headers or {})
        connection.request("GET" if body is None else "POST", target, content, headers)
        response = connection.getresponse()
        return response.status, response.read()

    def decide(self, labels, headers=None, query=None, **fields):
        entries = [{"key": self.keys[name], "label": label, **fields} for name, label in labels.items()]
        return self.request("/decisions", {"since": -1, "decisions": entries}, headers, query)[0]

    def get_decisions(self):
        entries = json.loads(self.request("/decisions", {"since": -1, "decisions": []})[1])["decisions"]
        names = {key: name for name, key in self.keys.items()}
        return {names[entry["key"]]: entry["label"] for entry in entries if entry["label"] is not None}

    def get_model_status(self):
        return json.loads(self.request("/model")[1])

    def edit_labels(self, old_name, new_name, stamp="edit"):
        return self.request("/labels", {"old_name": old_name, "new_name": new_name, "stamp": stamp})[0]

    def undo_label_edit(self, stamp="edit"):
        return self.request("/labels/undo", {"stamp": stamp})[0]
