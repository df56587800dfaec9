"""The engine that runs a command: the prompt on stdin, the reply on stdout."""

import os
import re
import signal
import subprocess
from contextlib import suppress

from skillvc.core.text import decode_document
from skillvc.models.requests import ModelUnusable, Reply, Request
from skillvc.models.transport import DEFAULT_TIMEOUT, Busy, Transport, complaint

_CANNOT_RUN = (126, 127)  # the shell's codes
_PROGRAM = re.compile(r"""\s*(?:\w+=(?:"[^"]*"|'[^']*'|\S)*\s+)*("[^"]*"|'[^']*'|\S*)""")
_BUSY = re.compile(r"\b(?:429|503|529)\b|rate.?limit|overloaded", re.I)


class CommandTransport(Transport):
    def __init__(self, command: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        # The rest of the command line may hold a key, so only the program's name is ever shown.
        first = _PROGRAM.match(command)
        self._program = re.split(r"[/\\]", first[1].strip("\"'"))[-1] if first else ""
        self.name = f"command:{self._program}"
        self.identity = f"command {command}"
        self._command = command
        self._timeout = timeout
        self._running: set[subprocess.Popen[bytes]] = set()

    def send(self, request: Request) -> Reply:
        # In a session of its own, Ctrl-C lets the call finish, and a time-out can end its children.
        process = subprocess.Popen(
            self._command,
            shell=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._running.add(process)
        try:
            prompt = request.as_text().encode("utf-8", "replace")
            output, errors = process.communicate(prompt, self._timeout)
        except subprocess.TimeoutExpired:
            _kill(process)
            process.wait()
            return Reply(error=f"no reply within {self._timeout:g} s (see --model-timeout)", transient=True)
        finally:
            self._running.discard(process)
        if process.returncode == 0:
            return Reply(decode_document(output))
        said = complaint(decode_document(errors.strip() or output)[-400:]) or "no message"
        if process.returncode in _CANNOT_RUN:
            raise ModelUnusable(
                "model-command-missing",
                f"Cannot run the model command `{self._program}`: {said}.",
                "Install it, or correct --model-command.",
            )
        fault = f"`{self._program}` exited with {process.returncode}: {said}"
        if _BUSY.search(said):
            raise Busy(fault)
        return Reply(error=fault, transient=True)

    def abandon(self) -> None:
        for process in list(self._running):
            _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
