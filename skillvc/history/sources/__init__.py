"""Other people's histories: fetched into a cache as data, and never checked out or run."""
