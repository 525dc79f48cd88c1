//! Styled text, written once and painted as plain text, for a terminal, or as HTML.
//!
//! Everything put on a page is escaped. Text from a test goes in rows, behind a label and a bar,
//! so that it never begins a line, where it could pass for a workflow command or close a fence.

use crate::words;
use console::Style;
use protocol::{clip, text};
use std::fmt::Write;

const LABEL_WIDTH: usize = 10;

/// The most that a brief page shows of one text, in lines, and of one line, in bytes.
const BRIEF_LINES: usize = 40;
const BRIEF_LINE_BYTES: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Paint {
    Plain,
    Terminal,
    Html,
}

impl Paint {
    pub fn for_stdout() -> Self {
        if console::colors_enabled() { Self::Terminal } else { Self::Plain }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ink {
    Plain,
    Dim,
    Bold,
    Place,
    Good,
    Bad,
    Warn,
    GoodMark,
    BadMark,
    WarnMark,
}

impl Ink {
    /// The same colour, as a background.
    pub fn marked(self) -> Self {
        match self {
            Self::Good => Self::GoodMark,
            Self::Bad => Self::BadMark,
            Self::Warn => Self::WarnMark,
            other => other,
        }
    }

    pub fn class(self) -> &'static str {
        self.look().1
    }

    /// Its style on a terminal, and its class in HTML.
    fn look(self) -> (Style, &'static str) {
        let style = Style::new().force_styling(true);
        match self {
            Self::Plain => (style, ""),
            Self::Dim => (style.dim(), "dim"),
            Self::Bold => (style.bold(), "bold"),
            Self::Place => (style.cyan(), "place"),
            Self::Good => (style.green(), "good"),
            Self::Bad => (style.red(), "bad"),
            Self::Warn => (style.yellow(), "warn"),
            Self::GoodMark => (style.green().bold().reverse(), "good mark"),
            Self::BadMark => (style.red().bold().reverse(), "bad mark"),
            Self::WarnMark => (style.yellow().bold().reverse(), "warn mark"),
        }
    }
}

pub struct Page {
    pub paint: Paint,
    /// Long texts are cut, with the gap marked.
    pub is_brief: bool,
    text: String,
}

impl Page {
    pub fn new(paint: Paint, is_brief: bool) -> Self {
        Self { paint, is_brief, text: String::new() }
    }

    /// How many things to show: `brief` on a brief page, and otherwise all.
    pub fn room(&self, brief: usize) -> usize {
        if self.is_brief { brief } else { usize::MAX }
    }

    /// Adds to the current line.
    pub fn put(&mut self, ink: Ink, text: &str) -> &mut Self {
        let (shown, cut) = text.split_at(text.floor_char_boundary(self.room(BRIEF_LINE_BYTES)));
        let safe = text::spell_out(shown, &['\t']);
        let escape = quick_xml::escape::partial_escape;
        _ = match (self.paint, ink) {
            (Paint::Html, Ink::Plain) => self.text.write_str(&escape(safe)),
            (Paint::Html, _) => write!(self.text, "<span class=\"{}\">{}</span>", ink.class(), escape(safe)),
            (Paint::Plain, _) | (_, Ink::Plain) => self.text.write_str(&safe),
            (Paint::Terminal, _) => write!(self.text, "{}", ink.look().0.apply_to(safe)),
        };
        if cut.is_empty() { self } else { self.put(Ink::Dim, &format!("… {} more bytes", cut.len())) }
    }

    pub fn end_line(&mut self) -> &mut Self {
        self.text.push_str(if self.paint == Paint::Html { "\n</div>" } else { "\n" });
        self
    }

    /// Begins a line with a label and no bar.
    pub fn heading(&mut self, label: &str) -> &mut Self {
        self.begin_line("heading", label, "")
    }

    /// Begins a row.
    pub fn row(&mut self, label: &str) -> &mut Self {
        self.begin_line("line", label, "│ ")
    }

    fn begin_line(&mut self, class: &str, label: &str, bar: &str) -> &mut Self {
        if self.paint != Paint::Html {
            return self.put(Ink::Dim, &format!("{label:>LABEL_WIDTH$} {bar}"));
        }
        // The style sheet draws the label, so that it is neither copied nor searched.
        let named = if label.starts_with(char::is_alphabetic) { " named" } else { "" };
        _ = write!(
            self.text,
            "<div class=\"{class}{named}\" data-label=\"{}\">",
            quick_xml::escape::escape(label)
        );
        self
    }

    /// A row that says what is not shown, if anything.
    pub fn omitted(&mut self, count: usize, noun: &str) {
        if count > 0 {
            self.row("").put(Ink::Dim, &format!("… {}", words::plural(count, noun))).end_line();
        }
    }

    /// A row for each line of a text, without the colours that it came with.
    pub fn block(&mut self, label: &str, ink: Ink, text: &str) {
        let text = clip::plain(text);
        let lines = text.trim_end().lines().skip_while(|line| line.is_empty());
        self.rows(label, ink, &lines.collect::<Vec<_>>());
    }

    /// A row for each line. Of too many, the first and the last are shown.
    pub fn rows(&mut self, mut label: &str, ink: Ink, lines: &[&str]) {
        let hidden = Some(lines.len().saturating_sub(self.room(BRIEF_LINES))).filter(|&count| count > 1);
        let gap = BRIEF_LINES / 2..BRIEF_LINES / 2 + hidden.unwrap_or(0);
        for (at, line) in lines.iter().enumerate().filter(|(at, _)| !gap.contains(at)) {
            if at == gap.end {
                self.omitted(gap.len(), "more line");
            }
            self.row(std::mem::take(&mut label)).put(ink, line).end_line();
        }
    }

    /// What has been written since the last call.
    pub fn take(&mut self) -> String {
        text::defuse(std::mem::take(&mut self.text).into(), "\\[").into_owned()
    }
}
