#!/bin/sh
# A runner: each script in checks/ is a test, which passes if it exits with 0.
set -eu

query() {
  case $VERDIKT_QUERY in
    '{'*) printf '%s' "$VERDIKT_QUERY" ;;
    *) cat "$VERDIKT_QUERY" ;;
  esac
}

# Honours -f and retest.
is_selected() {
  query | jq -e --arg var "$1" '
    (.filters // [""] | any(. as $text | "checks/\($var)" | contains($text)))
    and ((.retest | not) or (.outstanding // [] | any(.var // $var | . == $var)))' >/dev/null
}

echo '{"event":"run-start","protocol":1}'
for script in checks/*.sh; do
  var=${script#checks/}
  is_selected "$var" || continue
  if output=$(sh "$script" 2>&1); then outcome=passed; else outcome=failed; fi
  jq -nc --arg var "$var" --arg outcome $outcome --arg output "$output" \
    '{event: "test-end", ns: "checks", var: $var, file: "checks/\($var)", outcome: $outcome, output: $output}'
done
query | jq -c '{event: "run-end", "nothing-to-do": (.retest // false)}'
