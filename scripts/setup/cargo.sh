. scripts/tools.sh

# The fixture with snapshots is built offline.
fetch_for_cargo() { in_copy_of cargo-insta cargo fetch --quiet; }
unless_done insta fetch_for_cargo "$(cksum <tests/fixtures/cargo-insta/Cargo.toml)"
