. scripts/tools.sh

go_toolchain
java_toolchain
prints 'Apache Maven 3' mvn --version || debian maven

# run_maven FIXTURE [ARG...]
run_maven() {
  local copy
  copy=$(mktemp -d)
  cp -R "tests/fixtures/$1/." "$copy"
  mvn --batch-mode --quiet --file "$copy" -Dmaven.test.failure.ignore=true "${@:2}" test >"$copy/log" 2>&1 ||
    { cat "$copy/log" >&2; return 1; }
  rm -rf "$copy"
}
# Running the fixtures once brings Maven's plugins, the test libraries and Surefire's providers for them.
fetch_for_maven() {
  run_maven maven && run_maven maven -Dsurefire.version=2.22.2 && run_maven maven-testng
}
unless_done maven fetch_for_maven "$(cat tests/fixtures/maven{,/*,-testng}/pom.xml | cksum)"

# The fixture with snapshots is built offline.
fetch_for_cargo() {
  local copy
  copy=$(mktemp -d)
  cp -R tests/fixtures/cargo-insta/. "$copy"
  cargo fetch --quiet --manifest-path "$copy/Cargo.toml" && rm -rf "$copy"
}
unless_done insta fetch_for_cargo "$(cksum <tests/fixtures/cargo-insta/Cargo.toml)"
