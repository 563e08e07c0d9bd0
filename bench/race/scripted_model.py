"""Drives the tests' scripted model. `tests/scripted-model/src/main.rs` describes the exchange."""

import json
import os
import subprocess
import threading
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

MODEL = "mock-model"
_PACKAGE = "pinion-scripted-model"

Reply = dict[str, Any]


def say(text: str) -> Reply:
    return {"say": text}


def call(name: str, /, **arguments: Any) -> Reply:
    return {"calls": [[name, arguments]]}


@dataclass
class Request:
    data: bytes = field(repr=False)  # parsed only after the run, so that it costs the run no time
    size: int
    arrived: float  # in `time.monotonic()` seconds
    since_reply: float | None  # seconds since the reply before it
    error: str | None  # why it was refused as invalid, if it was

    @cached_property
    def body(self) -> dict[str, Any]:
        return json.loads(self.data) or {}

    @property
    def results(self) -> list[str]:
        """The text of each tool result, in Chat Completions or Responses."""
        results = []
        for message in self.body.get("messages") or self.body["input"]:
            if message.get("role") == "tool":
                results.append(_text(message["content"]))
            elif message.get("type", "").endswith("_call_output"):
                results.append(_text(message["output"]))
        return results


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


@cache
def program() -> Path:
    """The server's path. It is built for release, because a debug build would slow the job."""
    if given := os.environ.get("PINION_SCRIPTED_MODEL"):
        return Path(given)
    root = Path(__file__).resolve().parents[2]
    subprocess.run(["cargo", "build", "--quiet", "--release", "-p", _PACKAGE], cwd=root, check=True)
    return root / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / _PACKAGE


class ScriptedModel:
    """Serves `replies` in order, and then `say("done")`."""

    def __init__(self, replies: Iterable[Reply]) -> None:
        self.requests: list[Request] = []
        self._replies = deque(replies)
        command = [program(), "--any-client"]
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.url = self._server.stdout.readline().decode().strip()
        self._answering = threading.Thread(target=self._answer, daemon=True)

    def __enter__(self) -> Self:
        self._answering.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.kill()
        self._server.wait()
        self._answering.join()

    def _answer(self) -> None:
        for line in self._server.stdout:
            summary = json.loads(line)
            request = Request(
                data=self._server.stdout.readline(),
                size=summary["size"],
                arrived=summary["arrived"] - time.time() + time.monotonic(),
                since_reply=summary["sinceReply"],
                error=summary["error"],
            )
            self.requests.append(request)
            if not request.error:
                reply = self._replies.popleft() if self._replies else say("done")
                answer = json.dumps({"number": summary["number"], "reply": reply})
                self._server.stdin.write(f"{answer}\n".encode())
                self._server.stdin.flush()
