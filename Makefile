export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build setup quick test lint bench install dist fuzz schemas demo

build:
	cargo build --release --locked

# Installs what the tests, linters and benchmarks need, under .tools where it can.
setup:
	scripts/needs.sh
	scripts/each setup

# The tests that need nothing but Rust.
quick:
	cargo test --locked --workspace --exclude verdikt --exclude verdikt-fuzz

test: setup
	cargo test --locked --no-fail-fast

lint: setup
	scripts/each lint $(ONLY)

bench: build setup
	python3 scripts/bench/run.py $(ONLY)

install:
	cargo install --locked --path .

# An archive, a Python wheel and an npm package, each with all the binaries.
dist: build
	scripts/each dist $(ONLY)

fuzz:
	scripts/fuzz.sh $(ONLY)

schemas:
	cargo build --locked
	for name in event query verdict report adapter probe; do target/debug/verdikt schema $$name >docs/schemas/$$name.json; done

demo:
	cargo build --locked
	target/debug/verdikt -C examples/greeter
