. scripts/tools.sh

java_toolchain
conda gradle --no-deps gradle=9.3.1

# One run of the fixture brings the test libraries. The tests use the same Gradle home.
fetch_for_gradle() {
  local copy
  copy=$(mktemp -d)
  cp -R tests/fixtures/gradle "$copy/project"
  (cd "$copy/project" && GRADLE_USER_HOME=$tools/gradle gradle --quiet --no-daemon test) && rm -rf "$copy"
}
unless_done gradle fetch_for_gradle "$(cat tests/fixtures/gradle/*/build.gradle | cksum)"
