# Builds the command and the Python wheel for each system, tries them on its CPU, and keeps them as artifacts.
# This workflow passes actionlint, but has not yet been run.
name: Build

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # The command needs the glibc of the Linux that built it, so that is an old one.
        include:
          - { name: linux-x86_64, runner: ubuntu-22.04, command: lusine }
          - { name: linux-arm64, runner: ubuntu-22.04-arm, command: lusine }
          - { name: macos-arm64, runner: macos-latest, command: lusine }
          - { name: windows-x86_64, runner: windows-latest, command: lusine.exe }
    env:
      RUSTUP_TOOLCHAIN: stable
      COMMAND: ${{ matrix.command }}
      NAME: lusine-${{ matrix.name }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install stable --profile minimal --no-self-update

      - name: Build the command
        run: cargo build --release --locked --package lusine
      - name: Test the library and the examples
        run: |
          "target/release/$COMMAND" test --backend cpu stdlib
          "target/release/$COMMAND" test --backend cpu examples --define detail=1 --steps 20
      # An artifact loses the permission to run, which an archive keeps.
      - name: Pack the command
        run: |
          mkdir dist "$NAME"
          cp "target/release/$COMMAND" README.md LICENSE-* "$NAME"
          tar -czf "dist/$NAME.tar.gz" "$NAME"

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          manylinux: "2_28"
          args: --release --locked --manifest-path runtime/python/Cargo.toml --target-dir target/wheel --out dist
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          python -c 'from lusine import Program, Simulation; Simulation(Program.from_path("examples/pond.lus"), "cpu").step(2)'

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: dist
          if-no-files-found: error
