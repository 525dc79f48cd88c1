. scripts/tools.sh

find crates/frameworks/clojure/probe -name '*.clj' -print0 | xargs -0 -n 1 joker --lint
