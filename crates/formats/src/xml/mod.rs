//! XML reports. This module finds a document in a log and streams it; a [`Dialect`] reads its elements.

mod dotnet;
mod junit;
mod nunit;
mod reader;
mod records;
mod summary;
mod trx;
mod xunit;

use crate::log::{Claim, Format};
use crate::sink::Sink;
use anyhow::Result;
use memchr::memmem::Finder;
use reader::{Node, Reader};
use records::Records;

pub type Junit = Document<junit::Report>;
pub type Nunit = Document<Records<nunit::Nunit>>;
pub type Trx = Document<Records<trx::Trx>>;
pub type Xunit = Document<Records<xunit::Xunit>>;
pub type Summary = Document<Records<summary::Summary>>;

pub trait Dialect: Default + Send {
    /// The format's name in messages.
    const NAME: &str;
    /// The names that a document's root element may have.
    const ROOTS: &[&str];

    fn take(&mut self, node: Node, out: &mut Sink) -> Result<()>;

    /// If not, the indentation between tags is skipped, which is half of all nodes.
    fn wants_text(&self) -> bool;

    /// How many elements are open.
    fn depth(&self) -> usize;

    /// Reports the results that were held back, as the document breaks off.
    fn flush(&mut self, out: &mut Sink);
}

pub struct Document<D> {
    reader: Reader,
    dialect: D,
    /// The reader is within a document, or may be.
    reading: bool,
    /// Finds the name of the open document's root.
    root: Finder<'static>,
}

impl<D: Dialect> Default for Document<D> {
    fn default() -> Self {
        Self { reader: Reader::default(), dialect: D::default(), reading: false, root: Finder::new("") }
    }
}

impl<D: Dialect> Format for Document<D> {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        if !self.reading {
            let Some(root) = opened_root(line, D::ROOTS) else { return Claim::No };
            // Joined reports may have either of two roots, as `testsuites` and `testsuite`.
            self.root = Finder::new(root.trim_end_matches('s'));
        }
        self.reader.push("\n");
        self.reader.push(line);
        // Lines are parsed in batches, but one that could end the document cannot wait.
        let may_end =
            self.root.find(line.as_bytes()).is_some() || (self.dialect.depth() == 0 && line.contains("/>"));
        self.read(may_end, out);
        if self.reading { Claim::Run } else { Claim::Line }
    }

    fn overflow(&mut self, text: &str, out: &mut Sink) {
        self.reader.push(text);
        self.read(false, out);
    }

    fn finish(&mut self, out: &mut Sink) {
        self.read(true, out);
        if self.reading {
            self.dialect.flush(out);
            out.cut(D::NAME, "its closing tag");
        }
    }
}

impl<D: Dialect> Document<D> {
    fn read(&mut self, now: bool, out: &mut Sink) {
        if !now && !self.reader.is_full() {
            return self.reading = true;
        }
        match self.reader.read(&mut self.dialect, out) {
            Ok(()) => self.reading = self.dialect.depth() > 0 || self.reader.is_within_markup(),
            Err(error) => {
                self.dialect.flush(out);
                out.error(protocol::Problem::Other, format!("the {} is malformed: {error}", D::NAME));
                *self = Self::default();
            }
        }
    }
}

/// The first of these elements that a line of markup opens.
fn opened_root(line: &str, roots: &[&'static str]) -> Option<&'static str> {
    let tags = line.trim_ascii_start().strip_prefix('<')?.split('<');
    let mut names = tags.filter_map(|tag| tag.split([' ', '\t', '/', '>']).next());
    names.find_map(|name| roots.iter().copied().find(|root| *root == name))
}
