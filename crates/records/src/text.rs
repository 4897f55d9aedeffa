//! A window of decoded text that moves through a file. It counts the lines and bounds the memory.

use std::io::{Read, Seek};

use encoding_rs::{Decoder, DecoderResult, Encoding};

use crate::{MAX_RECORD, Unreadable};

pub(crate) const CHUNK: usize = 64 << 10;

pub(crate) trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

/// A line ends with LF, CR or CRLF.
pub(crate) struct Lines {
    pub current: u64,
    after_return: bool,
}

impl Default for Lines {
    fn default() -> Self {
        Self { current: 1, after_return: false }
    }
}

impl Lines {
    pub fn pass(&mut self, bytes: &[u8]) {
        for at in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            let after_return = if at == 0 { self.after_return } else { bytes[at - 1] == b'\r' };
            self.current += u64::from(bytes[at] == b'\r' || !after_return);
        }
        self.after_return = bytes.last().map_or(self.after_return, |last| *last == b'\r');
    }
}

/// Also what joining files leaves between them: a byte-order mark, or DOS's end-of-file mark.
pub(crate) fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{FEFF}' | '\u{1A}')
}

pub(crate) fn line_end(text: &str) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', text.as_bytes())
}

pub(crate) struct Text<'a> {
    file: &'a mut dyn Source,
    decoder: Decoder,
    bytes: Vec<u8>,
    window: String,
    start: usize,
    lines: Lines,
    is_whole: bool,
    is_undecodable: bool,
}

impl<'a> Text<'a> {
    pub fn new(file: &'a mut dyn Source, encoding: &'static Encoding) -> Result<Self, Unreadable> {
        file.rewind()?;
        Ok(Self {
            file,
            decoder: encoding.new_decoder_with_bom_removal(),
            bytes: Vec::with_capacity(CHUNK),
            window: String::new(),
            start: 0,
            lines: Lines::default(),
            is_whole: false,
            is_undecodable: false,
        })
    }

    /// The same file from its start. This one must not be read afterwards.
    pub fn again(&mut self) -> Result<Text<'_>, Unreadable> {
        Text::new(self.file, self.decoder.encoding())
    }

    /// What has been decoded and not yet passed.
    pub fn rest(&self) -> &str {
        &self.window[self.start..]
    }

    /// Whether `rest` reaches the end of the file.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub fn line(&self) -> u64 {
        self.lines.current
    }

    pub fn pass(&mut self, length: usize) {
        self.lines.pass(&self.window.as_bytes()[self.start..self.start + length]);
        self.start += length;
    }

    pub fn check_size(&self, length: usize) -> Result<(), Unreadable> {
        let cause = "the record is larger than the limit of 16 MiB; look for an unclosed quote or bracket, or \
                     split the record";
        if length > MAX_RECORD { Err(Unreadable::at(self.line(), cause)) } else { Ok(()) }
    }

    /// Lengthens `rest`, which must all belong to one record. False if it was whole already.
    pub fn more(&mut self) -> Result<bool, Unreadable> {
        if self.is_whole {
            return Ok(false);
        }
        if self.is_undecodable {
            self.pass(self.rest().len());
            let name = self.decoder.encoding().name();
            let cause = format!("the text is not valid {name}; save the file as UTF-8, or set `encoding`");
            return Err(Unreadable::at(self.line(), cause));
        }
        let held = self.rest().len();
        self.check_size(held)?;
        self.window.drain(..std::mem::take(&mut self.start));
        // Doubling keeps it cheap to parse a long record again after each step.
        let wanted = held.min(MAX_RECORD - held).max(CHUNK);
        self.bytes.clear();
        let is_last = self.file.take(wanted as u64).read_to_end(&mut self.bytes)? < wanted;
        let room = self.decoder.max_utf8_buffer_length_without_replacement(self.bytes.len());
        self.window.reserve(room.unwrap_or_default());
        let outcome =
            self.decoder.decode_to_string_without_replacement(&self.bytes, &mut self.window, is_last);
        self.is_undecodable = outcome.0 != DecoderResult::InputEmpty;
        self.is_whole = is_last && !self.is_undecodable;
        Ok(true)
    }

    /// Passes the characters that fit, and gives the one after them.
    pub fn skip(&mut self, fits: impl Fn(char) -> bool) -> Result<Option<char>, Unreadable> {
        loop {
            self.pass(self.rest().len() - self.rest().trim_start_matches(&fits).len());
            let next = self.rest().chars().next();
            if next.is_some() || !self.more()? {
                return Ok(next);
            }
        }
    }

    /// The length of the rest of this line, without its ending.
    pub fn line_length(&mut self) -> Result<usize, Unreadable> {
        while line_end(self.rest()).is_none() && self.more()? {}
        let length = line_end(self.rest()).unwrap_or(self.rest().len());
        self.check_size(length).map(|()| length)
    }

    /// Moves to the next line that is not blank, and gives its length.
    pub fn next_line(&mut self) -> Result<Option<usize>, Unreadable> {
        while self.skip(|next| matches!(next, '\r' | '\n' | '\u{FEFF}'))?.is_some() {
            let length = self.line_length()?;
            if !self.rest()[..length].chars().all(is_blank) {
                return Ok(Some(length));
            }
            self.pass(length);
        }
        Ok(None)
    }

    /// Passes the file's first lines.
    pub fn skip_lines(&mut self, count: Option<u32>) -> Result<(), Unreadable> {
        let count = u64::from(count.unwrap_or(0));
        while self.line() <= count && self.skip(|next| !matches!(next, '\r' | '\n'))?.is_some() {
            self.pass(1);
        }
        Ok(())
    }

    /// Makes `rest` long enough to judge the file by.
    pub fn look_ahead(&mut self) -> Result<(), Unreadable> {
        let is_short = |rest: &str| {
            let breaks = memchr::memchr2_iter(b'\n', b'\r', rest.as_bytes());
            rest.len() < CHUNK / 2 || (rest.len() < MAX_RECORD / 4 && breaks.take(20).count() < 20)
        };
        while is_short(self.rest()) && !self.is_undecodable && self.more()? {}
        Ok(())
    }
}
