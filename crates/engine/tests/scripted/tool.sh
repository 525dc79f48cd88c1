# tool.sh STYLE NS/VAR/ACT...: a test tool and its probe in one. framework.rs describes the styles and acts.
style=$1
shift
exec 3>"$VERDIKT_EVENTS" 4<"$VERDIKT_REPLIES"
read -r ending <&4

say() { echo "{\"event\":$1}" >&3; }
result() { say "\"test-end\",$names,\"outcome\":\"$1\""; }

is_picked() {
  say "\"offer\",\"partial\":true,\"tests\":[{$names}]"
  read -r pick <&4
  [ "$pick" = 1 ]
}

act() {
  case $1 in
    Pass) result passed ;;
    Fail) result failed ;;
    Skip) result skipped ;;
    Flake) if [ -e "$ns.$var" ]; then result passed; else touch "$ns.$var" && result failed; fi ;;
    Hang) sleep 600 ;;
    Vanish) say "\"finished\",$names" ;;
    Bail) result failed && say '"done","stopped":true' && exit 1 ;;
    Exit)
      [ "$style" != Silent ] || { say "\"crashed\",\"error\":{\"ns\":\"$ns\",\"message\":\"it died\"}" && say '"done"'; }
      exit 0
      ;;
  esac
}

count=$#
for test in "$@"; do
  ns=${test%%/*} var=${test#*/} var=${var%/*}
  names="\"ns\":\"$ns\",\"var\":\"$var\""
  if [ "$style" != Offers ] || is_picked; then
    if [ "$style" != Silent ] || [ "$count" = 1 ]; then say "\"test-start\",$names"; fi
    act "${test##*/}"
  fi
  shift
  [ "${1%%/*}" = "$ns" ] || say "\"ns-end\",\"ns\":\"$ns\""
done
eval "$ending"
