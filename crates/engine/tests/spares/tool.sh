# A test tool with a probe. It takes the steps in its arguments, and then waits for its run.
echo "warmed up with [$*]"
echo $$ >>pids
read -r greeting <"$VERDIKT_REPLIES"
echo "$greeting" >&2
cat >"$VERDIKT_EVENTS" <<END
{"event":"test-end","ns":"script","var":"runs","outcome":"passed"}
{"event":"done"}
END
exit 7
