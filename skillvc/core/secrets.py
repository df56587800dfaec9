"""Finding credentials in text, and blanking them out."""

import re
from typing import NamedTuple


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    certain: bool  # its issuer's own format, not a guess from the name beside it


class _Shape(NamedTuple):
    kind: str
    markers: tuple[str, ...]  # substring tests cost far less than the pattern, so they go first
    pattern: str
    certain: bool = True


_SHAPES = (
    _Shape("github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"\b(gh[pousr]_[A-Za-z0-9]{30,255})"),
    _Shape("github-token", ("github_pat_",), r"\b(github_pat_\w{40,255})"),
    _Shape("gitlab-token", ("glpat-",), r"\b(glpat-[\w-]{20,255})"),
    _Shape("aws-access-key", ("AKIA", "ASIA"), r"\b(A[KS]IA[A-Z0-9]{16})\b"),
    _Shape("api-key", ("sk-",), r"(?<![\w-])(sk-(?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,255})"),
    _Shape("stripe-key", ("k_live_",), r"\b([sr]k_live_[A-Za-z0-9]{20,255})"),
    _Shape("slack-token", ("xox",), r"\b(xox[abeprs]-[A-Za-z0-9-]{20,255})"),
    _Shape("slack-webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
    _Shape("google-api-key", ("AIza",), r"\b(AIza[\w-]{35})"),
    _Shape("huggingface-token", ("hf_",), r"\b(hf_[A-Za-z0-9]{34,64})\b"),
    _Shape("npm-token", ("npm_",), r"\b(npm_[A-Za-z0-9]{36})\b"),
    _Shape("pypi-token", ("pypi-AgE",), r"\b(pypi-AgE[\w-]{50,})"),
    _Shape("sentry-token", ("sntry",), r"\b(sntry[su]_[\w+/=]{40,})"),
    _Shape("sendgrid-key", ("SG.",), r"\b(SG\.[\w-]{22}\.[\w-]{43})"),
    _Shape("jwt", ("eyJ",), r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,})", certain=False),
    _Shape("bearer-token", ("Bearer ",), r"Bearer ([\w.~+/-]{24,}=*)", certain=False),
    _Shape("url-password", ("://",), r"://[^\s/:@]{1,64}:([^\s/@$<{]{6,128})@", certain=False),
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s[^\n]{0,8}(?:Proc-Type|DEK-Info|Version|Comment):[^\n]*)*"
    r"((?:(?:\s|\\[rn])+[A-Za-z0-9+/=]{16,})+(?:(?:\s|\\[rn])+[A-Za-z0-9+/=]{1,15}(?=\s|\\))?)"
)
_CREDENTIAL_WORDS = ("key", "token", "secret", "passw")
_ASSIGNED = r"""\w{0,24}["']?[ \t]{0,8}[:=][ \t]{0,8}["']?([\w+/.~!@#%^&*-]{12,255}=*)(?![\w(])"""
_PLACEHOLDER = re.compile(r"example|your|xxxx|placeholder|changeme|redacted|dummy|\.\.\.|\*\*\*", re.I)
_DIGIT = re.compile(r"\d")
_LETTER = re.compile(r"[A-Za-z]")
_WORDS = re.compile(r"(?:(?:[A-Za-z]+\d{0,2}|\d{1,4})(?:[-_./]+|$))+")
_DISTINCT_CHARACTERS = 8
_ASCII_LOWER = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"abcdefghijklmnopqrstuvwxyz")


def find_secrets(text: str, certain_only: bool = False) -> list[Secret]:
    """List the credentials in `text`, in order and without overlaps. Placeholders are left out."""
    found = [
        Secret(shape.kind, *match.span(1), shape.certain)
        for shape in _SHAPES
        if (shape.certain or not certain_only) and any(marker in text for marker in shape.markers)
        for match in re.finditer(shape.pattern, text)
        if _looks_real(match.group(1), shape.certain)
    ]
    if "PRIVATE KEY" in text:
        found += [Secret("private-key", *match.span(1), True) for match in _PRIVATE_KEY.finditer(text)]
    if not certain_only:
        found += _assigned_secrets(text)

    distinct: list[Secret] = []
    for secret in sorted(found, key=lambda item: (item.start, not item.certain, -item.end)):
        if not distinct or secret.start >= distinct[-1].end:
            distinct.append(secret)
    return distinct


def redact(text: str) -> str:
    """Replace each credential with a marker. Line numbers stay as they were."""
    pieces, position = [], 0
    for secret in find_secrets(text):
        marker = f"[REDACTED:{secret.kind}]"
        pieces += [
            text[position : secret.start],
            re.sub(r"[^\r\n]+", marker, text[secret.start : secret.end]),
        ]
        position = secret.end
    return "".join(pieces) + text[position:]


def _assigned_secrets(text: str) -> list[Secret]:
    # One byte per character keeps the offsets, and a literal prefix keeps the search fast.
    lowered = text.encode("ascii", "replace").translate(_ASCII_LOWER).decode("ascii")
    return [
        Secret("credential", *match.span(1), False)
        for word in _CREDENTIAL_WORDS
        for match in re.finditer(word + _ASSIGNED, lowered)
        if _looks_real(text[slice(*match.span(1))], certain=False)
    ]


def _looks_real(value: str, certain: bool) -> bool:
    if _PLACEHOLDER.search(value) or len(set(value)) < min(_DISTINCT_CHARACTERS, len(value) - 1):
        return False
    return certain or bool(_DIGIT.search(value) and _LETTER.search(value) and not _WORDS.fullmatch(value))
