test "$(echo shop | tr "[:lower:]" "[:upper:]")" = SHOP
