# skillvc checks its own skill, with the code in this checkout. Run scripts/test once first.
repos:
  - repo: local
    hooks:
      - id: skillvc-check
        name: skillvc check
        entry: .venv/bin/skillvc check --hook
        language: system
        files: (?i)(^|/)skill\.md$
        always_run: true
        require_serial: true
