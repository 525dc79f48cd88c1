export PATH=$PWD/.tools/lint/bin:$PATH RUFF_CACHE_DIR=target/ruff

ruff check --quiet
ruff format --check --quiet
git ls-files -z '*.py' ':!tests' ':!examples/*/test_*' ':!*/conformance/*' | xargs -0 mypy --python-executable .tools/pytest/bin/python
mypy examples/bats/verdikt-adapter-bats
