//! The lines at the foot of a terminal while tests run. They are erased before the report.

use crate::page::{Ink, Page, Paint};
use crate::view;
use console::Term;
use protocol::{Body, Event, Run, RunningTests, Totals, text};
use std::time::{Duration, Instant};

/// How often the lines are drawn. A run that is over by then shows none.
pub const TICK: Duration = Duration::from_millis(80);

const SPINNER: [&str; 8] = ["⠇", "⠋", "⠙", "⠸", "⢰", "⣠", "⣄", "⡆"];
const BAR_WIDTH: u64 = 20;
const LATEST_FAILURES: usize = 5;

/// A test that takes longer is shown with its time.
const SLOW: Duration = Duration::from_secs(2);

pub struct Progress {
    terminal: Term,
    began: Instant,
    drawn: Instant,
    lines_drawn: usize,
    planned: u64,
    running: RunningTests,
}

impl Progress {
    pub fn on_stdout() -> Option<Self> {
        let (terminal, now) = (Term::buffered_stdout(), Instant::now());
        let is_wanted = terminal.is_term() && Paint::for_stdout() == Paint::Terminal;
        is_wanted.then_some(Self {
            terminal,
            began: now,
            drawn: now,
            lines_drawn: 0,
            planned: 0,
            running: RunningTests::default(),
        })
    }

    pub fn follow(&mut self, event: &Event) {
        self.running.follow(&event.body);
        if let Body::Plan(plan) = &event.body {
            self.planned += plan.tests.len() as u64;
        }
    }

    pub fn draw(&mut self, run: &Run) {
        // Only `run-start` says whether the tests write to the terminal themselves.
        if self.drawn.elapsed() < TICK || run.start.protocol == 0 || run.start.no_capture {
            return;
        }
        let (rows, columns) = self.terminal.size();
        let mut page = Page::new(Paint::Terminal, true);
        let failures = run.tests.iter().rev().filter(|test| test.end.outcome.is_failure());
        let room = LATEST_FAILURES.min(run.totals.failed as usize).min(usize::from(rows) / 2);
        for test in failures.take(room).collect::<Vec<_>>().into_iter().rev() {
            page.put(Ink::Bad, "✗ ").put(Ink::Plain, &text::terminal_line(&test.end.id())).end_line();
        }
        self.put_status(run.totals, &mut page);
        // A line that wrapped could not be erased.
        let width = usize::from(columns).saturating_sub(3).max(1);
        let text = page.take();
        let lines: Vec<_> = text.lines().map(|line| console::truncate_str(line, width, "…")).collect();
        self.show(&lines.join("\n"), lines.len());
    }

    pub fn erase(mut self) {
        if self.lines_drawn > 0 {
            self.show("", 0);
        }
    }

    fn put_status(&self, totals: Totals, page: &mut Page) {
        let elapsed = self.began.elapsed();
        let done = totals.passed + totals.failed + totals.skipped + totals.not_run;
        page.put(Ink::Place, SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()]);
        if self.planned >= done.max(1) {
            let filled = done * BAR_WIDTH / self.planned;
            page.put(Ink::Plain, " ");
            page.put(if totals.failed > 0 { Ink::Bad } else { Ink::Good }, &"━".repeat(filled as usize));
            page.put(Ink::Dim, &"─".repeat((BAR_WIDTH - filled) as usize));
            page.put(Ink::Plain, &format!(" {done}/{}", self.planned));
        } else if done == 0 && self.running.oldest().is_none() {
            page.put(Ink::Plain, " starting");
        }
        for (ink, count) in view::tally(totals) {
            page.put(Ink::Plain, "  ").put(ink, &count);
        }
        page.put(Ink::Dim, &format!("  {:.1} s", elapsed.as_secs_f64()));
        if let Some((id, since)) = self.running.oldest() {
            page.end_line().put(Ink::Plain, "  ");
            if since.elapsed() >= SLOW {
                page.put(Ink::Warn, &format!("{} s in ", since.elapsed().as_secs()));
            }
            page.put(Ink::Dim, &text::terminal_line(id));
        }
    }

    /// A terminal that has gone is noticed when the report is written.
    fn show(&mut self, text: &str, lines: usize) {
        let terminal = &self.terminal;
        _ = (terminal.move_cursor_up(self.lines_drawn.saturating_sub(1)))
            .and_then(|()| terminal.clear_to_end_of_screen())
            .and_then(|()| terminal.write_str(text))
            .and_then(|()| terminal.flush());
        (self.drawn, self.lines_drawn) = (Instant::now(), lines);
    }
}
