//! The subtests that a selection may mean, which no listing shows.

use super::Selector;
use crate::adapter::{Fit, Subtest, is_within};
use protocol::Test;

impl Selector<'_> {
    /// `parents` are listed tests that were not picked, and `unlisted` the vars that were named in
    /// their namespace and not listed.
    pub fn subtests(
        &self,
        parents: &[Test],
        unlisted: &[String],
        may_have: impl Fn(&Test, &str) -> bool,
    ) -> Vec<Subtest> {
        let mut guesses = Vec::new();
        for parent in parents {
            let mut guess = |var: String, name: &str, fit| {
                let subtest = Subtest { parent: parent.var.clone(), name: name.into(), fit };
                guesses.push((Test { var, ..parent.clone() }, subtest));
            };
            for var in unlisted.iter().filter(|var| is_within(var, &parent.var)) {
                guess(var.clone(), var, Fit::Whole);
            }
            for text in &self.criteria.query.filters {
                let id = self.suite.shown(&parent.id());
                // `Cart/empty` means the subtests of `TestCart` whose names start with `empty`.
                if let Some((at, _)) =
                    text.match_indices(['/', '[']).find(|(at, _)| id.ends_with(&text[..*at]))
                {
                    let var = [&parent.var, &text[at..]].concat();
                    guess(var.clone(), &var, Fit::Start);
                } else if may_have(parent, text) {
                    guess(format!("{}/{text}", parent.var), text, Fit::Within);
                }
            }
        }
        let (tests, subtests): (Vec<Test>, Vec<Subtest>) = guesses.into_iter().unzip();
        let picked = subtests.into_iter().zip(self.matching(&tests)).filter(|(_, pick)| *pick);
        picked.map(|(subtest, _)| subtest).collect()
    }
}
