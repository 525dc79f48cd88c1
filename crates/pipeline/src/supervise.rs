//! Watches the stages until all have ended: their exits, their stalls, and requests to stop.

use crate::Stopper;
use crate::chain::Chain;
use crate::relay::{self, Outlet, Tap};
use crate::stage::{Role, Stage};
use crossbeam_channel::{Receiver, bounded, select};
use host::os;
use protocol::SourceEnd;
use protocol::stream::Batch;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Waits are counted in ticks and not by the clock, which runs on while a job is suspended.
const TICK: Duration = Duration::from_millis(100);
/// How long the first stage has to stop by itself.
const TIME_TO_STOP: Duration = Duration::from_secs(3);
/// How long our later stages may then do nothing: one may be suspended, or nobody may read the report.
const TIME_TO_REPORT: Duration = Duration::from_secs(4);

/// How a run went for the stages after the fold, which cannot put their faults into its stream.
pub struct Aftermath {
    faults: Vec<String>,
    /// Each reporter's name and exit.
    reporters: Vec<(String, SourceEnd)>,
}

impl Aftermath {
    /// What went wrong, which is also said on stderr, as the report may not have it.
    pub fn faults(mut self, verdict_code: u8) -> Vec<String> {
        // A reporter may exit by the verdict, as ours does.
        let is_broken = |exit: &SourceEnd| !exit.succeeded() && exit.code != Some(verdict_code.into());
        if let Some((name, exit)) =
            self.reporters.into_iter().find(|(_, exit)| self.faults.is_empty() && is_broken(exit))
        {
            self.faults.push(format!("{name} {}", os::describe(&exit)));
            // Ours has said why it could not write a report.
            if name == "verdikt-reporter" && exit.signal.is_none() {
                return self.faults;
            }
        }
        self.faults.iter().for_each(|fault| eprintln!("verdikt: {fault}"));
        self.faults
    }
}

pub fn run(mut chain: Chain, stopper: &Stopper, tap: Tap) -> Aftermath {
    let (mut stages, mut children, mut inputs, mut outputs) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for started in chain.stages.drain(..) {
        stages.push(started.stage);
        children.push(started.child);
        inputs.push(started.input);
        outputs.push(started.output);
    }
    let (stages, preface) = (&stages, std::mem::take(&mut chain.preface));
    let mut tap: Option<Tap> = Some(&mut *tap);
    let mut outlet_to = |at: usize| {
        // The reporters come last, and all read the same stream.
        let is_reporter = stages.get(at).is_some_and(|stage| stage.role == Role::Reporter);
        let readers = stages.iter().zip(&mut inputs).skip(at).take(if is_reporter { usize::MAX } else { 1 });
        Outlet {
            next: readers.filter_map(|(stage, input)| Some((stage, input.take()?))).collect(),
            tap: tap.take_if(|_| at == chain.before_fold),
        }
    };
    // A fault stops this run alone, and is not left behind in the caller's stopper.
    let faults = &Stopper::default();
    std::thread::scope(|scope| {
        // Nothing is ever sent: the channel closes when the last thread drops its sender.
        let (busy, all_done) = bounded::<()>(0);
        if !preface.is_empty() {
            let mut outlet = outlet_to(0);
            _ = outlet.send(Batch::Events(preface));
            outlet.close();
        }
        for (at, ((stage, mut child), output)) in stages.iter().zip(children).zip(outputs).enumerate() {
            let (waiting, relaying, marker) = (busy.clone(), busy.clone(), &chain.marker);
            scope.spawn(move || {
                let exit = child.wait().map(os::source_end).unwrap_or_default();
                let has_failed = !exit.succeeded();
                _ = stage.exit.set(exit);
                stage.is_over.fetch_or(stage.role == Role::Reporter, Relaxed);
                if has_failed {
                    // Children that it leaves could hold its pipes open for ever.
                    stage.kill();
                    faults.stop();
                }
                if has_failed && stage.role == Role::Runner && !stage.is_swapped() {
                    os::kill_marked(marker);
                }
                drop(waiting);
            });
            if let Some(output) = output {
                let outlet = outlet_to(at + 1);
                scope.spawn(move || {
                    relay::run(stage, output, outlet, || faults.stop());
                    drop(relaying);
                });
            }
        }
        drop(busy);
        watch(stages, &chain, [&stopper.requests, &faults.requests], &all_done);
    });
    if stages.iter().any(|stage| stage.fault.get().is_some()) {
        os::kill_marked(&chain.marker);
    }
    let late = stages[chain.before_fold..].iter().filter_map(|stage| stage.fault.get());
    let reporters = stages.iter().filter(|stage| stage.role == Role::Reporter && stage.fault.get().is_none());
    Aftermath {
        faults: late.cloned().collect(),
        reporters: reporters.map(|stage| (stage.name.clone(), stage.exit.wait().clone())).collect(),
    }
}

fn watch(stages: &[Stage], chain: &Chain, [asked, broken]: [&Receiver<()>; 2], all_done: &Receiver<()>) {
    let mut idle = vec![(0, Duration::ZERO); stages.len()];
    let mut stopping: Option<Duration> = None;
    let mut was_asked = false;
    loop {
        let (is_asked, is_broken) = select! {
            recv(all_done) -> _ => return,
            recv(asked) -> _ => (true, false),
            recv(broken) -> _ => (false, true),
            default(TICK) => (false, false),
        };
        let first = stages.first().filter(|first| first.role != Role::Reporter && first.exit.get().is_none());
        if let Some(first) = first.filter(|_| is_asked || is_broken) {
            // Our runner says so itself, along with what it saw.
            if first.is_swapped() || first.role != Role::Runner {
                _ = first.fault.set("the run was interrupted".into());
            }
            first.interrupt();
        }
        if is_asked || is_broken {
            stopping.get_or_insert_default();
            was_asked |= is_asked;
            continue;
        }
        stopping = stopping.map(|waited| waited + TICK);
        let is_overdue = stopping >= Some(TIME_TO_STOP);
        for (stage, (activity, waited)) in stages.iter().zip(&mut idle) {
            let is_runner = stage.role == Role::Runner;
            let is_due = stage.is_due.load(Relaxed) || is_runner && chain.test_timeout.is_some();
            let is_waited_for = (is_due || is_overdue && is_runner) && !stage.is_held_up.load(Relaxed);
            let now = stage.activity.load(Relaxed);
            *waited = if is_waited_for && std::mem::replace(activity, now) == now {
                *waited + TICK
            } else {
                Duration::ZERO
            };
            let patience = match chain.stall_timeout {
                _ if is_overdue && (is_runner || stage.is_swapped()) => Some(TIME_TO_STOP / 3),
                _ if is_overdue && was_asked => Some(TIME_TO_REPORT),
                Some(limit) if stage.is_swapped() => {
                    Some(limit + chain.test_timeout.filter(|_| is_runner).unwrap_or_default())
                }
                _ => None,
            };
            if patience.is_some_and(|patience| *waited >= patience) && !stage.is_over.load(Relaxed) {
                stage.condemn(format!("stalled: it did nothing for {} s", waited.as_secs()));
            }
        }
    }
}
