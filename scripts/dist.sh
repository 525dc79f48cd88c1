#!/usr/bin/env bash
# Packs a release build as dist/verdikt-VERSION-TARGET.tar.gz.
set -euo pipefail
cd "$(dirname "$0")/.."

built=${CARGO_TARGET_DIR:-target}/release
name=$("$built/verdikt" --version | tr ' ' -)-$(rustc --print host-tuple)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
top=$stage/$name

mkdir -p dist "$top/bin" "$top/share/completions"
cp "$built"/verdikt{,-runner,-parser,-cache,-reporter,-nrepl,-mcp} "$top/bin"
"$built/verdikt" man "$top/share/man/man1"
for shell in bash fish zsh; do
  "$built/verdikt" completions $shell >"$top/share/completions/verdikt.$shell"
done
tar -cf - --exclude .verdikt --exclude .cpcache README.md CHANGELOG.md docs examples | tar -xf - -C "$top"
tar -czf "dist/$name.tar.gz" -C "$stage" "$name"
echo "dist/$name.tar.gz"
