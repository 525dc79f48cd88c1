. scripts/tools.sh

# joker does not know the functions that nbb adds, so nbb.cljs is left to the tests.
joker --lint crates/frameworks/cljs/probe/compile.clj
