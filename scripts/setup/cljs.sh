. scripts/tools.sh

npm_packages nbb nbb@1.6.214
ln -sf "$tools/nbb/node_modules/.bin/nbb" "$tools/bin/"

# Downloads the compiler, and writes its classpath to .tools/cljs/classpath.
fetch_compiler() {
  (cd "$tools/cljs" && clojure -Srepro -Sdeps "{:paths [] :deps {$1}}" -Spath >classpath)
}

bash -euo pipefail scripts/setup/clojure.sh
mkdir -p "$tools/cljs"
unless_done cljs fetch_compiler 'org.clojure/clojurescript {:mvn/version "1.11.132"}'
