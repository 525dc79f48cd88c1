. scripts/tools.sh

find crates/frameworks/clojure/probe -name '*.clj' -print0 | xargs -0 -n 1 joker --lint

# joker does not know the functions that nbb adds, so nbb.cljs is left to the tests.
joker --lint crates/frameworks/cljs/probe/compile.clj
