//! Feeding the XML parser from the window, which keeps a record's text until it has been handed over.

use std::io::{self, BufRead, Read};

use crate::Unreadable;
use crate::text::Text;

pub(super) struct Feed<'a, 'b> {
    pub text: &'a mut Text<'b>,
    /// Why reading stopped, which the parser's own error cannot carry.
    pub failure: Option<Unreadable>,
    /// How much of the window the parser has taken.
    taken: usize,
    passed: u64,
}

impl<'a, 'b> Feed<'a, 'b> {
    pub fn new(text: &'a mut Text<'b>) -> Self {
        Self { text, failure: None, taken: 0, passed: 0 }
    }

    /// The text that is still held, up to a position of the parser's.
    pub fn held(&self, position: u64) -> &str {
        let rest = self.text.rest();
        &rest[..rest.floor_char_boundary((position.saturating_sub(self.passed) as usize).min(self.taken))]
    }

    pub fn release(&mut self, position: u64) {
        let length = self.held(position).len();
        self.text.pass(length);
        self.taken -= length;
        self.passed += length as u64;
    }
}

impl BufRead for Feed<'_, '_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.taken == self.text.rest().len() && !self.text.is_whole() {
            if let Err(failure) = self.text.more() {
                self.failure = Some(failure);
                return Err(io::ErrorKind::Other.into());
            }
        }
        Ok(&self.text.rest().as_bytes()[self.taken..])
    }

    fn consume(&mut self, length: usize) {
        self.taken += length;
    }
}

impl Read for Feed<'_, '_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(out)?;
        self.consume(length);
        Ok(length)
    }
}
