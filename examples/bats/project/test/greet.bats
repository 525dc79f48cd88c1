# bats test_tags=smoke
@test "greets the world" {
  run ./greet.sh
  [ "$output" = "Hello, world" ]
}

@test "greets by name" {
  run ./greet.sh Ada
  [ "$output" = "Hello, Ada" ]
}

@test "greets several people" {
  run ./greet.sh Ada Alan
  echo "$output"
  [ "$output" = "Hello, Ada and Alan" ]
}
