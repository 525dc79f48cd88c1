//! What a probe asks of the runner, and the answers.

use super::{Busy, Follower, Outcome};
use crate::engine::outgoing;
use crate::engine::probe::Message;
use std::time::Instant;

impl Follower<'_> {
    pub(super) fn receive(&mut self, mut message: Message) {
        self.busy.retain(|busy| busy.var.is_some());
        match message.event.as_str() {
            "namespaces" => {
                let wants = |mut ns: String| {
                    outgoing::localise(&mut ns, self.job.suite);
                    self.job.selector.wants_namespace(&ns, None)
                        && !self.progress.as_ref().is_some_and(|progress| progress.is_done_with(&ns))
                };
                self.replies.push(reply(message.names.into_iter().map(wants)));
            }
            "offer" => self.answer(message),
            "loading" => {
                outgoing::localise(&mut message.ns, self.job.suite);
                self.busy.push(Busy {
                    ns: message.ns,
                    var: None,
                    since: Instant::now(),
                    is_news: false,
                    is_timed: message.timed,
                });
            }
            "done" if message.stopped => {
                // What was under way is not to blame.
                (self.done, self.is_explained) = (Some(Outcome::Over), self.has_failure);
                self.busy.clear();
                if self.job.has_tests_left() {
                    self.job.give_up();
                }
            }
            "done" => self.done = Some(if message.resume { Outcome::Resume } else { Outcome::Over }),
            _ => {}
        }
    }

    fn answer(&mut self, mut offer: Message) {
        let (job, selector) = (self.job, &self.job.selector);
        offer.tests.iter_mut().for_each(|test| outgoing::localise(&mut test.ns, job.suite));
        job.reach(if offer.partial { &[] } else { &offer.tests });
        let mut picks =
            if offer.together { selector.pick_together(&offer.tests) } else { selector.pick(&offer.tests) };
        for &at in offer.optional.iter().filter(|&&at| at < offer.tests.len()) {
            picks[at] &= selector.singles_out(&offer.tests[at]);
        }
        if let Some(named) =
            offer.tests.first().filter(|_| offer.nests).and_then(|test| selector.named_in(&test.ns))
        {
            for name in named.iter().filter(|name| offer.tests.iter().all(|test| test.var != **name)) {
                let holds = |var: &str| name.strip_prefix(var).is_some_and(|rest| rest.starts_with('/'));
                offer.tests.iter().zip(&mut picks).for_each(|(test, pick)| *pick |= holds(&test.var));
            }
        }
        let mut plan = Vec::new();
        for (test, pick) in offer.tests.into_iter().zip(&mut picks).filter(|(_, pick)| **pick) {
            let mut is_new = true;
            if let Some(progress) = &mut self.progress {
                let id = test.id();
                let nth = *self.offered.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
                *pick = progress.ended.get(&id).is_none_or(|&ended| ended < nth);
                let planned = progress.planned.entry(id).or_default();
                (is_new, *planned) = (*planned < nth, nth.max(*planned));
            }
            *pick &= !job.query.list;
            plan.extend((is_new && (!offer.together || job.query.list)).then_some(test));
        }
        job.announce(self.source, plan);
        self.plan_is_whole = !offer.more;
        self.replies.push(reply(picks));
    }
}

fn reply(picks: impl IntoIterator<Item = bool>) -> String {
    picks.into_iter().map(|pick| if pick { '1' } else { '0' }).collect()
}
