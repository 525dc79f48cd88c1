. scripts/tools.sh

java_toolchain
conda gradle --no-deps gradle=9.3.1

# One run of the fixture brings the test libraries. The tests use the same Gradle home.
fetch_for_gradle() { in_copy_of gradle env GRADLE_USER_HOME="$tools/gradle" gradle --quiet --no-daemon test; }
unless_done gradle fetch_for_gradle "$(cat tests/fixtures/gradle/*/build.gradle | cksum)"
