@test "pays" {
  card_declined
}
