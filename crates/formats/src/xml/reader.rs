//! quick-xml, fed piece by piece.

use super::Dialect;
use crate::sink::Sink;
use anyhow::{Result, bail};
use quick_xml::errors::{Error, SyntaxError};
use quick_xml::events::{BytesStart, Event};
use std::borrow::Cow;

/// How much is parsed at a time.
const BATCH: usize = 32 << 10;

/// The longest tag or comment, in bytes. Text and CDATA may have any length.
const LONGEST_MARKUP: usize = 16 << 20;

const CDATA: &str = "<![CDATA[";

pub enum Node<'a> {
    Open(&'a BytesStart<'a>),
    Close(&'a str),
    Text(&'a str),
    Comment(&'a str),
}

#[derive(Default)]
pub struct Reader {
    unread: String,
    /// How much of that was there, as unfinished markup, when it was last parsed.
    unfinished: usize,
}

impl Reader {
    pub fn push(&mut self, text: &str) {
        self.unread.push_str(text);
    }

    /// Whether it is time to read. Waiting for unfinished markup to double keeps the work linear.
    pub fn is_full(&self) -> bool {
        self.unread.len() >= BATCH.max(2 * self.unfinished)
    }

    pub fn is_within_markup(&self) -> bool {
        self.unread.starts_with('<')
    }

    /// Passes on the nodes that are complete.
    pub fn read(&mut self, dialect: &mut impl Dialect, out: &mut Sink) -> Result<()> {
        // An entity may be in two pieces.
        let entity = self.unread.bytes().rev().take(10).position(|byte| byte == b'&');
        let entity = entity.map(|back| self.unread.len() - back - 1);
        let end = entity.filter(|&at| !self.unread[at..].contains([';', '>'])).unwrap_or(self.unread.len());
        let mut reader = quick_xml::Reader::from_str(&self.unread[..end]);
        let config = reader.config_mut();
        (config.check_end_names, config.allow_unmatched_ends, config.allow_dangling_amp) =
            (false, true, true);
        let done = loop {
            let at = reader.buffer_position() as usize;
            reader.config_mut().trim_text_start = !dialect.wants_text();
            let mut take = |node: Node| dialect.take(node, out);
            match reader.read_event() {
                Ok(Event::Start(tag)) => take(Node::Open(&tag))?,
                Ok(Event::Empty(tag)) => {
                    take(Node::Open(&tag)).and_then(|()| take(Node::Close(tag.name().0)))?
                }
                Ok(Event::End(tag)) => take(Node::Close(tag.name().0))?,
                Ok(Event::Text(text)) => take(Node::Text(&text))?,
                Ok(Event::CData(text)) => take(Node::Text(&text))?,
                Ok(Event::GeneralRef(name)) => take(Node::Text(&unescaped(&format!("&{};", &*name))))?,
                Ok(Event::Comment(text)) => take(Node::Comment(&text))?,
                Ok(Event::Eof) => break end,
                Ok(_) => {}
                Err(Error::Syntax(SyntaxError::InvalidBangMarkup))
                    if self.unread[at..end].trim_start().len() > CDATA.len() =>
                {
                    bail!("a stray `<!`")
                }
                Err(Error::Syntax(_)) => break end - self.unread[at..end].trim_start().len(),
                Err(error) => bail!(error),
            }
        };
        self.unread.drain(..self.unread.floor_char_boundary(done));
        if self.unread.starts_with(CDATA) {
            let text =
                CDATA.len()..self.unread.floor_char_boundary(self.unread.len() - "]]".len()).max(CDATA.len());
            dialect.take(Node::Text(&self.unread[text.clone()]), out)?;
            self.unread.drain(text);
        }
        self.unfinished = self.unread.len();
        if self.unfinished > LONGEST_MARKUP {
            bail!("a tag is longer than {} MiB", LONGEST_MARKUP >> 20);
        }
        Ok(())
    }
}

/// The attributes of a tag, with their values still escaped.
pub fn attributes<'a>(tag: &'a BytesStart) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
    let mut attributes = tag.attributes();
    attributes.with_checks(false);
    attributes.flatten().map(|attribute| (attribute.key.0, attribute.value))
}

pub fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    attributes(tag).find(|(key, _)| *key == name).map(|(_, value)| unescaped(&value).into())
}

/// Writers of reports do not all escape what they should: such text is left as it is.
pub fn unescaped(text: &str) -> Cow<'_, str> {
    quick_xml::escape::unescape(text).unwrap_or(text.into())
}
