# Every target sets up what it needs in .venv. It takes Python 3.11 or newer, Rust and make.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find rust -name '*.rs' -o -name Cargo.toml)
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: build demo test test-arm test-installs lint bench experiments studies results wheel clean

build: .venv/built

demo: .venv/built
	$(BIN)/python examples/cities.py

test: .venv/built .venv/test.installed
	cargo test --locked -p warm-core
	$(BIN)/python -m pytest -q

# The NEON kernels, from an x86 machine. It takes Rust's standard library for this target, and
# Debian's gcc-aarch64-linux-gnu and qemu-user.
test-arm:
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
	cargo test --locked -p warm-core --target aarch64-unknown-linux-gnu --tests -- --show-output

# Each install is a new environment outside the checkout. The git URL gives the last commit.
# Other interpreters get the wheel too: make test-installs ALSO_ON="python3.13 python3.14"
test-installs: wheel
	$(BIN)/maturin sdist --out dist
	$(BIN)/python installs/check.py --oldest dist/*.whl
	for python in $(ALSO_ON); do $(BIN)/python installs/check.py --python $$python dist/*.whl || exit; done
	$(BIN)/python installs/check.py dist/*.whl dist/*.tar.gz "git+file://$(CURDIR)"

lint: .venv/built .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

# Rewrites docs/benchmarks.md, so it needs an idle machine.
# The peers include torch, which is a download of several GB.
bench: .venv/built .venv/bench.installed
	env -u OPENBLAS_CORETYPE $(BIN)/python -m benches --write

# Every driver on two seeds. Paraphrases need a model, so they run only if its packages are there.
experiments: .venv/built .venv/test.installed
	$(BIN)/warm reproduce all --quick --out report --force

# The tests and the quick form of the studies that need torch, a download of several GB.
STUDIES := online-phase-memory hrr-initialised-language-model spatial-classifier parallax-variant ring-layout
studies: .venv/built .venv/studies.installed
	$(BIN)/python -m pytest -q tests/learned python/warm/experiments/learned
	$(BIN)/warm reproduce $(STUDIES) --quick --device auto --out report/studies --force

results: .venv/built .venv/bench.installed
	env -u OPENBLAS_CORETYPE $(BIN)/warm reproduce all --out report --summary docs/results.md --force

wheel: .venv/demo.installed
	rm -rf dist
	$(BIN)/maturin build --release --out dist

clean:
	rm -rf .venv target dist python/warm/_core*.so

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q 'pip>=25.1'
	touch $@

.PRECIOUS: .venv/%.installed
.venv/%.installed: pyproject.toml .venv/created
	$(BIN)/python -m pip install -q --group $*
	touch $@

.venv/built: $(SOURCES) .venv/demo.installed
	env -u CONDA_PREFIX VIRTUAL_ENV=$(abspath .venv) $(BIN)/maturin develop --release
	touch $@
