"""Base evolvers: the methods that turn an agent's runs into a self proposal, and decide what is kept."""
