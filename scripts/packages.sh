# What the scripts in dist/ share. They pack the build of Cargo's $PROFILE into the folder $OUT.
# shellcheck disable=SC2034

profile=${PROFILE:-release}
built=${CARGO_TARGET_DIR:-target}/${profile/#dev/debug}
binaries=("$built"/verdikt{,-runner,-parser,-cache,-reporter,-nrepl,-mcp})
version=$("$built/verdikt" --version | cut -d ' ' -f 2)

mkdir -p "${OUT:=dist}"
out=$(cd "$OUT" && pwd)

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
