"""The one family of expected failures, and the exit codes of the public contract."""

EXIT_FAILED_CHECK = 1
EXIT_BAD_INPUT = 2
EXIT_HANDOFF = 3
EXIT_BUG = 70
EXIT_INTERRUPTED = 130


class SkillvcError(Exception):
    """A failure that the user can act on: a stable `code`, the cause, and what to do next."""

    exit_code = EXIT_BAD_INPUT

    def __init__(self, code: str, message: str, next_step: str = "") -> None:
        super().__init__(code, message, next_step)
        self.code = code
        self.message = message
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.message} {self.next_step}".strip()


class HandoffPending(SkillvcError):
    """Requests were written for the user's own agent, and the command must be run again."""

    exit_code = EXIT_HANDOFF
