//! Reads a dialect as records: elements that are handed over whole, once they have closed.

use super::Dialect;
use super::reader::{Node, attribute};
use crate::DEEPEST;
use crate::scan::{Block, plain};
use crate::sink::Sink;
use anyhow::{Result, ensure};
use quick_xml::events::BytesStart;

pub trait Schema: Default + Send {
    const NAME: &str;
    const ROOTS: &[&str];
    /// The elements below the root that are records too.
    const RECORDS: &[&str];
    /// The elements whose text belongs to the record around them. The first of each name is kept.
    const FIELDS: &[&str];

    /// Takes a record, after those within it. Says that tests `ran` once it is sure of the format.
    fn take(&mut self, record: &mut Record, out: &mut Sink);

    /// Reports the results that were held back, as the document ends or breaks off.
    fn flush(&mut self, _out: &mut Sink) {}
}

pub struct Record {
    tag: BytesStart<'static>,
    fields: Vec<(&'static str, Block)>,
    /// How many tests are within it. What a schema adds here also counts for the records around it.
    pub tests: u32,
    /// Whether a failure has been reported within it, likewise.
    pub has_failure: bool,
}

impl Record {
    pub fn name(&self) -> &str {
        self.tag.name().0
    }

    /// Empty if it is absent.
    pub fn attribute(&self, name: &str) -> String {
        attribute(&self.tag, name).unwrap_or_default()
    }

    pub fn count(&self, attribute: &str) -> u32 {
        self.attribute(attribute).parse().unwrap_or(0)
    }

    /// Takes the text of a field.
    pub fn text(&mut self, field: &str) -> String {
        let block = self.fields.iter_mut().find(|(name, _)| *name == field);
        block.map(|(_, text)| plain(text.take()).replace("\r\n", "\n")).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Records<S> {
    schema: S,
    /// The names of the open elements, and what each is.
    open: Vec<(String, Role)>,
    records: Vec<Record>,
}

#[derive(PartialEq)]
enum Role {
    Record,
    Field,
    Other,
}

impl<S: Schema> Dialect for Records<S> {
    const NAME: &str = S::NAME;
    const ROOTS: &[&str] = S::ROOTS;

    fn take(&mut self, node: Node, out: &mut Sink) -> Result<()> {
        match node {
            Node::Open(tag) => {
                ensure!(self.depth() < DEEPEST, "its elements are nested more than {DEEPEST} deep");
                let role = self.open(tag);
                self.open.push((tag.name().0.into(), role));
            }
            Node::Close(name) => match self.open.pop() {
                Some((open, role)) if open == name => self.close(role, out),
                _ => anyhow::bail!("</{name}> is misplaced"),
            },
            Node::Text(text) if self.wants_text() => {
                let field = self.records.last_mut().and_then(|record| record.fields.last_mut());
                field.into_iter().for_each(|(_, block)| block.push(text));
            }
            Node::Text(_) | Node::Comment(_) => {}
        }
        Ok(())
    }

    fn wants_text(&self) -> bool {
        self.open.last().is_some_and(|(_, role)| *role == Role::Field)
    }

    fn depth(&self) -> usize {
        self.open.len()
    }

    fn flush(&mut self, out: &mut Sink) {
        std::mem::take(&mut self.schema).flush(out);
    }
}

impl<S: Schema> Records<S> {
    fn open(&mut self, tag: &BytesStart) -> Role {
        let name = tag.name().0;
        if S::RECORDS.contains(&name) || S::ROOTS.contains(&name) {
            let tag = tag.clone().into_owned();
            self.records.push(Record { tag, fields: Vec::new(), tests: 0, has_failure: false });
            return Role::Record;
        }
        match (S::FIELDS.iter().find(|field| **field == name), self.records.last_mut()) {
            (Some(field), Some(record)) if record.fields.iter().all(|(seen, _)| seen != field) => {
                record.fields.push((field, Block::default()));
                Role::Field
            }
            _ => Role::Other,
        }
    }

    fn close(&mut self, role: Role, out: &mut Sink) {
        let Some(mut record) = self.records.pop_if(|_| role == Role::Record) else { return };
        self.schema.take(&mut record, out);
        match self.records.last_mut() {
            Some(parent) => {
                parent.tests = parent.tests.saturating_add(record.tests);
                parent.has_failure |= record.has_failure;
            }
            None => self.flush(out),
        }
    }
}
