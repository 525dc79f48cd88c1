#!/usr/bin/env bash
# fuzz.sh [TARGET...]: runs each target of tests/fuzz for $DURATION seconds. Inputs and findings stay in target/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/tools.sh

unless_done cargo-fuzz cargo install --quiet --locked --root "$tools" cargo-fuzz@0.13.2
cargo build --quiet --locked

# The recorded logs, and their events, are the first inputs.
mkdir -p target/fuzz/{decoders,bencode,events,messages}
for log in $(git ls-files "tests/fixtures/logs/*/*" ":!*.expect.json"); do
  name=$(cksum <"$log" | tr -d ' ')
  head -c 4096 "$log" >"target/fuzz/decoders/$name"
  { target/debug/verdikt-parser "$log" || true; } | grep -v '"event":"output"' | cut -c -2048 | sed -n 1,12p |
    tee "target/fuzz/messages/$name" >"target/fuzz/events/$name"
done

[ $# -gt 0 ] || set -- decoders bencode events messages
for target in "$@"; do
  cargo fuzz run --fuzz-dir tests/fuzz --features libfuzzer --sanitizer none "$target" "target/fuzz/$target" -- \
    -max_total_time="${DURATION:-180}" -max_len=4096 -timeout=10 -artifact_prefix="target/fuzz/$target-"
done
