"""Git access: pygit2 for objects, the git program for the rest."""
