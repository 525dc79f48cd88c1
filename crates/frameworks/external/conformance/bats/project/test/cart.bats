assert_equal() {
  [ "$1" = "$2" ] || { printf 'expected : %s\nactual   : %s\n' "$2" "$1"; return 1; }
}

# bats test_tags=fast
@test "adds" {
  assert_equal $((1 + 1)) 2
}

@test "refund" {
  echo "some output"
  assert_equal $((2 + 2)) 5
}

@test "later" {
  skip "not yet"
}

@test "costs \$5 (or \"more\") [a|b]*" {
  true
}

@test "naïve" {
  true
}

@test "naïve too" {
  true
}
