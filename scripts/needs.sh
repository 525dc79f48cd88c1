#!/usr/bin/env bash
# Names all that set-up needs and cannot install. A program counts only if it does what is needed of it:
# other programs go by the same names.
set -uo pipefail

missing=()

# need WHAT COMMAND...
need() { "${@:2}" >/dev/null 2>&1 || missing+=("$1"); }

# shellcheck disable=SC2317  # `need` calls it.
has_rust() {
  local wanted found
  wanted=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' "$(dirname "$0")/../Cargo.toml")
  found=$(rustc --version | cut -d ' ' -f 2)
  printf '%s\n' "$wanted" "$found" | sort --version-sort --check && cargo clippy --version && cargo fmt --version
}

need "Rust, as new as Cargo.toml's rust-version, with clippy and rustfmt" has_rust
need "a C compiler" cc -fsyntax-only -x c /dev/null
need "git" git var -l
need "Python 3.11 or later, with venv" python3 -c 'import ensurepip, tomllib'
need "Node.js 20 or later" node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'
need "npm" npm config get registry
need "micromamba" micromamba config list
need "Debian's apt-get, for the tools that only Debian has" apt-get --version
[ "$(id -u)" = 0 ] || need "sudo, to run apt-get" sudo --version

[ ${#missing[@]} -gt 0 ] || exit 0
echo "Set-up needs these, which are missing or do not work:" >&2
printf '  - %s\n' "${missing[@]}" >&2
echo "\`make quick\` runs the tests that need only Rust." >&2
exit 1
