"""skillvc turns the git history of agent skills into better skills."""

__version__ = "0.1.0"
