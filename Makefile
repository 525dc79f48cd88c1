export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build setup test lint bench install dist schemas demo

build:
	cargo build --release --locked

# Installs what the tests, linters and benchmarks need, under .tools where it can.
setup:
	scripts/each setup

test: setup
	cargo test --locked --no-fail-fast

lint: setup
	scripts/each lint $(ONLY)

bench: build setup
	python3 scripts/bench/run.py $(ONLY)

install:
	cargo install --locked --path .

# One archive with the binaries, man pages, completions, docs and examples.
dist: build
	scripts/dist.sh

schemas:
	cargo build --locked
	for name in event query verdict report adapter probe; do target/debug/verdikt schema $$name >docs/schemas/$$name.json; done

demo: build
	target/release/verdikt -C examples/greeter
