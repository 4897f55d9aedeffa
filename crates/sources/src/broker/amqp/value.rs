//! AMQP's encoding of values, read as JSON.
//!
//! Any sender can reach this, so depth and count are bounded. `serde_amqp` recurses without a limit.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Number, Value};

use crate::broker::body::MAX_DEPTH;
use crate::broker::message::time_of;

/// An array of nulls takes no bytes, however long it is.
const MAX_VALUES: usize = 2_000_000;

pub(super) type Read<T> = Result<T, &'static str>;

pub(super) struct Reader<'a> {
    pub rest: &'a [u8],
    values: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, values: 0 }
    }

    pub fn value(&mut self) -> Read<Value> {
        self.nested(0)
    }

    /// What the described value that comes next is: a code or a name.
    pub fn descriptor(&mut self) -> Read<Value> {
        if self.array()? == [0] { self.value() } else { Err("a section has no descriptor") }
    }

    /// The next value's own bytes, if it is binary.
    pub fn binary(&mut self) -> Read<Option<&'a [u8]>> {
        let Some((&code @ (0xa0 | 0xb0), rest)) = self.rest.split_first() else { return Ok(None) };
        self.rest = rest;
        self.sized(code).map(Some)
    }

    fn nested(&mut self, depth: usize) -> Read<Value> {
        let code = self.code(depth)?;
        self.read(code, depth)
    }

    /// Descriptors have no place in JSON, and are passed over.
    fn code(&mut self, depth: usize) -> Read<u8> {
        if depth > MAX_DEPTH {
            return Err("it is nested over 100 deep");
        }
        loop {
            match self.array()? {
                [0] => _ = self.nested(depth + 1)?,
                [code] => return Ok(code),
            }
        }
    }

    fn read(&mut self, code: u8, depth: usize) -> Read<Value> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err("it has over two million values");
        }
        Ok(match code {
            0x40 => Value::Null,
            0x41 | 0x42 => (code == 0x41).into(),
            0x56 => (self.array()? != [0]).into(),
            0x43 | 0x44 => 0.into(),
            0x50 | 0x52 | 0x53 => u8::from_be_bytes(self.array()?).into(),
            0x60 => u16::from_be_bytes(self.array()?).into(),
            0x70 => u32::from_be_bytes(self.array()?).into(),
            0x80 => u64::from_be_bytes(self.array()?).into(),
            0x51 | 0x54 | 0x55 => i8::from_be_bytes(self.array()?).into(),
            0x61 => i16::from_be_bytes(self.array()?).into(),
            0x71 => i32::from_be_bytes(self.array()?).into(),
            0x81 => i64::from_be_bytes(self.array()?).into(),
            // Through text, so that 0.1 does not become 0.10000000149.
            0x72 => float(f32::from_be_bytes(self.array()?).to_string().parse().unwrap_or(f64::NAN)),
            0x82 => float(f64::from_be_bytes(self.array()?)),
            0x74 => decimal(self.take(4)?, 8, 101).into(),
            0x84 => decimal(self.take(8)?, 10, 398).into(),
            0x94 => decimal(self.take(16)?, 14, 6176).into(),
            0x73 => char::from_u32(u32::from_be_bytes(self.array()?))
                .ok_or("a character is not Unicode")?
                .to_string()
                .into(),
            0x83 => {
                let time = i64::from_be_bytes(self.array()?);
                time_of(time).map_or(time.into(), Value::String)
            }
            0x98 => {
                let hex = format!("{:032x}", u128::from_be_bytes(self.array()?));
                [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into()
            }
            0xa0 | 0xb0 => BASE64_STANDARD.encode(self.sized(code)?).into(),
            0xa1 | 0xb1 | 0xa3 | 0xb3 => {
                std::str::from_utf8(self.sized(code)?).map_err(|_| "a string is not UTF-8")?.into()
            }
            0x45 => Value::Array(Vec::new()),
            0xc0 | 0xd0 | 0xe0 | 0xf0 => self.elements(code, depth + 1)?.into(),
            0xc1 | 0xd1 => map(self.elements(code, depth + 1)?)?.into(),
            _ => return Err("a value is of no known type"),
        })
    }

    fn elements(&mut self, code: u8, depth: usize) -> Read<Vec<Value>> {
        let inside = self.sized(code)?;
        let after = std::mem::replace(&mut self.rest, inside);
        let count = self.length(code)?;
        // An array names its type once.
        let shared = if code >= 0xe0 && count > 0 { Some(self.code(depth)?) } else { None };
        let elements = (0..count).map(|_| match shared {
            Some(code) => self.read(code, depth),
            None => self.nested(depth),
        });
        let elements = elements.collect();
        self.rest = after;
        elements
    }

    fn length(&mut self, code: u8) -> Read<usize> {
        Ok(if code & 0x10 == 0 {
            self.array::<1>()?[0].into()
        } else {
            u32::from_be_bytes(self.array()?) as usize
        })
    }

    fn sized(&mut self, code: u8) -> Read<&'a [u8]> {
        let length = self.length(code)?;
        self.take(length)
    }

    fn array<const N: usize>(&mut self) -> Read<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| "it ends too soon")
    }

    fn take(&mut self, length: usize) -> Read<&'a [u8]> {
        self.rest.split_off(..length).ok_or("it ends too soon")
    }
}

fn map(elements: Vec<Value>) -> Read<Map<String, Value>> {
    let mut entries = Map::new();
    let mut elements = elements.into_iter();
    while let Some(key) = elements.next() {
        let name = match key {
            Value::String(name) => name,
            // Written as text, keys within keys would double in size at each level.
            Value::Array(_) | Value::Object(_) => return Err("a map has a list or a map for a key"),
            other => other.to_string(),
        };
        if entries.insert(name, elements.next().ok_or("a map has a key with no value")?).is_some() {
            return Err("a map has the same key twice");
        }
    }
    Ok(entries)
}

fn float(number: f64) -> Value {
    Number::from_f64(number).map_or_else(|| number.to_string().into(), Value::Number)
}

/// An IEEE 754 decimal in its binary form, as exact text such as `1250e-2`.
fn decimal(bytes: &[u8], exponent_bits: usize, bias: i32) -> String {
    let bits = bytes.iter().fold(0_u128, |bits, byte| bits << 8 | u128::from(*byte));
    let field = |from: usize, width: usize| bits >> from & ((1 << width) - 1);
    let unsigned = bytes.len() * 8 - 1;
    let sign = if field(unsigned, 1) == 1 { "-" } else { "" };
    let (width, implied) = match field(unsigned - 5, 5) {
        0b11111 => return "NaN".to_owned(),
        0b11110 => return format!("{sign}inf"),
        0b11000.. => (unsigned - exponent_bits - 2, 0b100),
        _ => (unsigned - exponent_bits, 0),
    };
    format!("{sign}{}e{}", implied << width | field(0, width), field(width, exponent_bits) as i32 - bias)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rare_types_are_exact() {
        assert_eq!(Reader::new(b"\x74\x31\x80\x04\xe2").value(), Ok(json!("1250e-2")));
        assert_eq!(Reader::new(b"\x74\xec\xb8\x96\x7f").value(), Ok(json!("-9999999e0")));
        assert_eq!(Reader::new(b"\x72\x3d\xcc\xcc\xcd").value(), Ok(json!(0.1)));
        assert_eq!(Reader::new(b"\xe0\x04\x02\x51\x01\xff").value(), Ok(json!([1, -1])));
    }

    #[test]
    fn endless_values_are_refused() {
        assert!(Reader::new(&[0; 1_000_000]).value().unwrap_err().contains("nested"));
        assert!(Reader::new(b"\xf0\0\0\0\x05\xff\xff\xff\xff\x40").value().unwrap_err().contains("million"));
    }
}
