"""A proposal as a patch that `git am` applies, trailers included."""

from skillvc.core.errors import SkillvcError
from skillvc.core.ids import short
from skillvc.proposals.state import ProposalView

# Whatever the user's settings, the result is one plain mail for each commit.
_FIXED_FORMAT = (
    *("--stdout", "--binary", "--src-prefix=a/", "--dst-prefix=b/", "--unified=3"),
    *("--no-signature", "--no-cover-letter", "--no-notes", "--no-attach", "--no-base", "--no-relative"),
)


def format_patch(view: ProposalView) -> bytes:
    branch = view.held_by
    if branch is None:
        raise SkillvcError(
            "no-branch",
            f"{short(view.id)} is {view.state}, and has no branch to make a patch from.",
            "`skillvc show` still prints its diff.",
        )
    return branch.repo.git("format-patch", *_FIXED_FORMAT, f"{branch.base}..{branch.tip}").stdout
