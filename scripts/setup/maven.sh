. scripts/tools.sh

java_toolchain
prints 'Apache Maven 3' mvn --version || debian maven

# Running the fixtures once brings Maven's plugins, the test libraries and Surefire's providers for them.
fetch_for_maven() {
  local test=(mvn --batch-mode --quiet -Dmaven.test.failure.ignore=true test)
  in_copy_of maven "${test[@]}" &&
    in_copy_of maven "${test[@]}" -Dsurefire.version=2.22.2 &&
    in_copy_of maven mvn --batch-mode --quiet org.apache.maven.plugins:maven-enforcer-plugin:3.6.3:help &&
    in_copy_of maven-testng "${test[@]}"
}
unless_done maven fetch_for_maven "$(cat tests/fixtures/maven{,/*,-testng}/pom.xml | cksum)"
