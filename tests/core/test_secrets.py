import pytest

from skillvc.core.secrets import find_secrets, redact

# Joined at run time, so that no scanner takes this file for a leak.
RANDOM = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.mark.parametrize(
    ("text", "kind", "is_certain"),
    [
        (f"ghp_{RANDOM}", "github-token", True),
        (f"sk-ant-api03-{RANDOM}", "api-key", True),
        ("AKIA" + RANDOM[:16].upper(), "aws-access-key", True),
        (f"xoxb-{RANDOM}", "slack-token", True),
        (f"Authorization: Bearer {RANDOM}", "bearer-token", False),
        (f"postgres://app:{RANDOM}@db", "url-password", False),
        (f'É API_KEY = "{RANDOM}"', "credential", False),
    ],
)
def test_a_credential_is_found_and_blanked(text, kind, is_certain):
    assert [secret.kind for secret in find_secrets(text)] == [kind]
    assert bool(find_secrets(text, certain_only=True)) == is_certain
    assert f"[REDACTED:{kind}]" in redact(text)
    assert RANDOM[:16].lower() not in redact(text).lower()


@pytest.mark.parametrize(
    "text",
    [
        "AKIAIOSFODNN7EXAMPLE",
        "sk-your-api-key-goes-here-1234567890abcdef",
        "ghp_" + "x" * 36,
        "token = os.environ.get('GITHUB_TOKEN')",
        "key: release-notes-2025-draft",
        "task-management-for-distributed-teams",
        "https://user:${PASSWORD}@example.com",
    ],
)
def test_placeholders_and_prose_are_left_alone(text):
    assert redact(text) == text


def test_a_private_key_is_blanked_without_moving_any_line():
    label = "PRIVATE KEY"
    text = f"-----BEGIN {label}-----\n{RANDOM}\n{RANDOM}\n-----END {label}-----\nafter\n"
    assert RANDOM not in redact(text)
    assert redact(text).split("\n")[4] == "after"
