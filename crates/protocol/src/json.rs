//! Events as JSON text.

use crate::{Body, Event, PROTOCOL};
use anyhow::{Result, ensure};
use bincode::de::Decoder;
use bincode::error::DecodeError;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::io::{self, Write};

/// JSON text that is carried along and never interpreted.
#[derive(Clone, Debug, PartialEq, bincode::Encode)]
pub struct RawJson(String);

impl<Context> bincode::Decode<Context> for RawJson {
    fn decode<D: Decoder<Context = Context>>(decoder: &mut D) -> Result<Self, DecodeError> {
        let text = String::decode(decoder)?;
        serde_json::from_str::<&RawValue>(&text).map_err(|_| DecodeError::Other("`extra` is not JSON"))?;
        Ok(Self(text))
    }
}

bincode::impl_borrow_decode!(RawJson);

impl serde::Serialize for RawJson {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value: &RawValue = serde_json::from_str(&self.0).map_err(serde::ser::Error::custom)?;
        value.serialize(serializer)
    }
}

#[derive(serde::Deserialize)]
#[serde(expecting = "an object with an `event` key")]
struct Envelope<'a> {
    #[serde(borrow)]
    event: Cow<'a, str>,
    source: Option<u32>,
    extra: Option<&'a RawValue>,
}

impl Event {
    pub fn from_json(json: &str) -> Result<Self> {
        // serde would also read an array as a struct.
        ensure!(json.starts_with('{'), "expected an object with an `event` key");
        let Envelope { event, source, extra } = serde_json::from_str(json)?;
        let body = Body::from_json(&event, json)?;
        if let Body::RunStart(start) = &body {
            let found = start.protocol;
            ensure!(found == PROTOCOL, "it has protocol {found}, and this release reads {PROTOCOL}");
        }
        let extra = extra.map(|raw| RawJson(raw.get().into()));
        Ok(Self { body, source: source.unwrap_or(0), extra })
    }

    pub fn write_json_line(&self, mut out: impl Write) -> io::Result<()> {
        match &self.body {
            Body::Unknown(json) => out.write_all(json.as_bytes())?,
            _ => serde_json::to_writer(&mut out, self)?,
        }
        out.write_all(b"\n")
    }
}

#[test]
fn a_frame_with_a_damaged_extra_is_refused() {
    let (mut frame, json) = (Vec::new(), r#"{"event":"note","text":"","extra":[7]}"#);
    crate::frame::encode(&Event::from_json(json).unwrap(), &mut frame);
    assert!(crate::frame::decode_all::<Event>(&frame).is_ok());
    frame.iter_mut().filter(|byte| **byte == b']').for_each(|byte| *byte = b'?');
    assert!(crate::frame::decode_all::<Event>(&frame).is_err());
}
