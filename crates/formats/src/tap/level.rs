//! The points of a stream or of one subtest, against their plan.

use super::point::Point;

#[derive(Default)]
pub struct Level {
    pub plan: Option<u32>,
    pub seen: u32,
    /// The sum of the points' numbers, which shows one that is repeated or missing.
    pub sum: u64,
    pub is_numbered: bool,
    pub is_planned_ahead: bool,
    pub failed: bool,
    /// The point whose braces these subtests are in.
    pub header: Option<Box<Point>>,
}

impl Level {
    /// Counts a point, and returns its position.
    pub fn count(&mut self, number: Option<u32>) -> u32 {
        self.seen = self.seen.saturating_add(1);
        self.sum = self.sum.wrapping_add(number.unwrap_or(self.seen).into());
        self.is_numbered |= number.is_some();
        self.seen
    }

    pub fn fault(&self) -> Option<String> {
        let (planned, seen) = (self.plan?, u64::from(self.seen));
        match planned == self.seen {
            false => Some(format!("the TAP plan is for {planned} tests, but there are {seen}")),
            true => (self.sum != seen * (seen + 1) / 2)
                .then(|| "the TAP tests are not numbered as planned".into()),
        }
    }
}
