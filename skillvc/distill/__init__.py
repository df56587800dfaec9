"""Update events into patterns and insights."""
