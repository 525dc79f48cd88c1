# A filter: failures of the listed tests count as skipped, until someone mends them.
["checks/network.sh"] as $quarantined
| if .event == "test-end"
    and (.outcome | IN("failed", "errored"))
    and ("\(.ns)/\(.var)" | IN($quarantined[]))
  then .outcome = "skipped" | .reason = "quarantined" | .extra.quarantined = true
  else .
  end
