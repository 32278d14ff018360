name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make install
      - name: Install Lava as Intel ships it
        if: matrix.python == '3.10'
        run: .venv/bin/python -m pip install -c constraints.txt lava-dl==0.6.0
      - run: make test
      - if: matrix.python == '3.11'
        run: make lint
