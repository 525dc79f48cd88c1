. scripts/tools.sh

find crates/runner/src/adapters/clojure/probe -name '*.clj' -print0 | xargs -0 -n 1 joker --lint
