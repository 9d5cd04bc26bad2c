"""The other side of the real W&B client: its run files, and a stand-in server on loopback."""

import gzip
import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wandb.proto.wandb_internal_pb2 import Record

_BLOCK, _HEADER = 32768, 7


def records(path, kind):
    """A .wandb file is a LevelDB log of protobuf records, which may span blocks."""
    data, place, pending, found = path.read_bytes(), _HEADER, b"", []
    while place + _HEADER <= len(data):
        if (left := _BLOCK - place % _BLOCK) < _HEADER:
            place += left
            continue
        _, length, part = struct.unpack_from("<IHB", data, place)
        pending += data[place + _HEADER :][:length]
        place += _HEADER + length
        if part in (1, 4):  # whole, or the last part
            found.append(Record.FromString(pending))
            pending = b""
    return [getattr(record, kind) for record in found if record.HasField(kind)]


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


class Server(ThreadingHTTPServer):
    """Keeps each run's history. While `up` is clear, requests hang."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.history, self.up = {}, threading.Event()
        self.up.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *request):
        """A client that gave up waiting."""

    def answer(self, path, body):
        if path.endswith("file_stream"):
            lines = body.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            self.history[path.split("/")[-2]] += map(json.loads, lines)
            return {}
        query, variables = body.get("query", ""), body.get("variables") or {}
        if "upsertBucket" in query:
            self.history.setdefault(variables["name"], [])
            project = {"name": "value-mbrl", "entity": {"name": "team"}}
            bucket = {"id": "1", "name": variables["name"], "project": project}
            return {"data": {"upsertBucket": {"bucket": bucket}}}
        if "createRunFiles" in query:
            files = [{"name": name, "uploadUrl": f"{self.url}/file"} for name in variables["files"]]
            return {"data": {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": files}}}
        if "RunResumeStatus" in query and (rows := self.history.get(variables["name"])):
            bucket = {
                "name": variables["name"],
                "historyLineCount": len(rows),
                "eventsLineCount": 0,
                "logLineCount": 0,
                "historyTail": json.dumps([json.dumps(rows[-1])]),
                "eventsTail": "[]",
                "summaryMetrics": json.dumps(rows[-1]),
                "config": "{}",
                "wandbConfig": '{"t": 1}',
            }
            return {"data": {"model": {"bucket": bucket}}}
        return {"data": {"viewer": {"id": "1", "entity": "team"}} if "viewer" in query else {}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        if not self.server.up.is_set():
            return self.server.up.wait()
        answer = self.server.answer(self.path, json.loads(body)) if self.command == "POST" else {}
        reply = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_PUT = do_POST

    def log_message(self, *message):
        pass
