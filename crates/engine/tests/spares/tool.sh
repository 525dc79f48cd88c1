# A test tool with a probe. It takes the steps in its arguments, and then waits for its run.
echo "warmed up with [$*]"
notes=$(dirname "$VERDIKT_EVENTS")/notes
for step in "$@"; do
  [ -e "$step.settings" ] || echo "{\"note\":\"found\",\"path\":\"$step.settings\",\"kind\":\"nothing\"}" >>"$notes"
done
echo '{"note":"waits","before":"its greeting"}' >>"$notes"
echo $$ >>pids
read -r greeting <"$VERDIKT_REPLIES"
echo "$greeting" >&2
cat >"$VERDIKT_EVENTS" <<END
{"event":"test-end","ns":"script","var":"runs","outcome":"passed"}
{"event":"done"}
END
exit 7
