//! Finding where a JSON value ends, without parsing it or holding it whole.

use crate::MAX_DEPTH;

#[derive(Default)]
pub(super) struct Scan {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

pub(super) struct TooDeep;

impl Scan {
    /// Takes the next part of the value, and says how much of it is the value's if that ends there.
    pub fn feed(&mut self, text: &str) -> Result<Option<usize>, TooDeep> {
        for (at, byte) in text.bytes().enumerate() {
            if self.in_string {
                self.in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
                if !self.in_string && self.depth == 0 {
                    return Ok(Some(at + 1));
                }
                continue;
            }
            match byte {
                b'"' => self.in_string = true,
                b'{' | b'[' if self.depth == MAX_DEPTH => return Err(TooDeep),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' | b',' | b' ' | b'\t' | b'\r' | b'\n' if self.depth == 0 => return Ok(Some(at)),
                b'}' | b']' if self.depth == 1 => return Ok(Some(at + 1)),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        Ok(None)
    }
}
