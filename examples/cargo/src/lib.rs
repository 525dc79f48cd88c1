/// ```
/// assert_eq!(shop::total(&[]), 0);
/// ```
pub fn total(prices: &[u32]) -> u32 {
    prices.iter().sum()
}

#[test]
fn adds() {
    assert_eq!(total(&[250, 200]), 450);
}
