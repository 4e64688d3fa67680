# These run from .venv, so that their versions are the locked ones. Run `make setup` first.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: import-linter
        name: imports flow one way
        entry: .venv/bin/lint-imports --no-cache --no-logo
        language: system
        types: [python]
        pass_filenames: false
      - id: no-keys
        name: no settings or update keys
        entry: these files hold Wi-Fi, MQTT, LoRaWAN or update keys, and must not be committed
        language: fail
        files: (^|/)firenose[^/]*\.toml$|\.update-key$
