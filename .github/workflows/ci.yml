name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # MicroPython for the emulated Pico is built from Debian's sources
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache/firenose
          key: tools-${{ hashFiles('host/sim/runtimes.py', 'host/sim/emulator/tools.py', 'host/sim/**/*.sh', 'host/sim/esp32_heap/**') }}
      - run: .ci/run
