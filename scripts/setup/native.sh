. scripts/tools.sh

conda go go=1.26
has javac || debian default-jdk-headless
has mvn || debian maven

# Running the fixture once brings Maven's plugins, both JUnits and Surefire's providers for them.
fetch_for_maven() {
  local copy
  copy=$(mktemp -d)
  cp -R tests/fixtures/maven/. "$copy"
  mvn --batch-mode --quiet --file "$copy" -Dmaven.test.failure.ignore=true test >"$copy/log" 2>&1 ||
    { cat "$copy/log" >&2; return 1; }
  rm -rf "$copy"
}
unless_done maven fetch_for_maven "$(cat tests/fixtures/maven/pom.xml tests/fixtures/maven/*/pom.xml | cksum)"
