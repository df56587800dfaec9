# Annotates each pull request with the faults that it brings. Copy it to .github/workflows/.
name: Check skills

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the history guards need the history
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "git+$SKILLVC_REPOSITORY"
        env:
          # A repository variable: the URL that you installed skillvc from, with @TAG to pin it.
          SKILLVC_REPOSITORY: ${{ vars.SKILLVC_REPOSITORY }}
      - run: skillvc check --since "origin/$GITHUB_BASE_REF" --format github
