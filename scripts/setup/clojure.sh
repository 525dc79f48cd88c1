. scripts/tools.sh

debian default-jdk-headless leiningen
conda joker joker=1.7.1

# conda-forge builds the Clojure CLI for its own JDK. The wrapper keeps that JDK off the PATH, and has it
# trust the certificates that the system's does.
if [ ! -x "$tools/conda/clojure/bin/clojure" ]; then
  micromamba create -y -q -p "$tools/conda/clojure" -c conda-forge clojure=1.12.5.1664 >/dev/null
fi
cat >"$tools/bin/clojure" <<END
#!/bin/sh
export JAVA_CMD="$tools/conda/clojure/bin/java"
export CLJ_JVM_OPTS="-XX:TieredStopAtLevel=1 -Djavax.net.ssl.trustStore=/etc/ssl/certs/java/cacerts"
exec "$tools/conda/clojure/bin/clojure" "\$@"
END
chmod +x "$tools/bin/clojure"

# classpath NAME DEPS: downloads the libraries, and writes their classpath to .tools/clojure/NAME.
classpath() {
  (cd "$tools/clojure" && clojure -Srepro -Sdeps "{:paths [] :deps {$2}}" -Spath >"$1")
}

mkdir -p "$tools/clojure"
check='org.clojure/test.check {:mvn/version "1.1.0"}'
for version in 1.10.0 1.11.1 1.12.0; do
  unless_done "clojure-$version" classpath "$version" "org.clojure/clojure {:mvn/version \"$version\"} $check"
done

# Libraries with many macros.
unless_done clojure-heavy classpath heavy "org.clojure/clojure {:mvn/version \"1.11.1\"} $check
  org.clojure/core.async {:mvn/version \"1.6.681\"} org.clojure/core.match {:mvn/version \"1.1.0\"}
  org.clojure/data.json {:mvn/version \"2.5.0\"} org.clojure/tools.logging {:mvn/version \"1.3.0\"}"
