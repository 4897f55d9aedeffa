//! Splitting one row into cells. `csv_core` takes any quoting, so this adds the check that it was whole.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::MAX_COLUMNS;
use crate::text::{is_blank, line_end};

pub(super) struct Splitter {
    reader: Reader,
    pub delimiter: u8,
    bytes: Vec<u8>,
    /// Where each cell ends in `bytes`, and whether it was quoted.
    ends: Vec<(usize, bool)>,
}

pub(super) struct Row<'a> {
    /// How much of the text it takes, without its line ending.
    pub length: usize,
    pub has_broken_quote: bool,
    cells: &'a str,
    ends: &'a [(usize, bool)],
}

impl Splitter {
    pub fn new(delimiter: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(delimiter).build();
        Self { reader, delimiter, bytes: vec![0; 1024], ends: Vec::new() }
    }

    /// The row that `text` starts with, or `None` if more text is needed. It stops one cell past the limit.
    pub fn split(&mut self, text: &str, is_whole: bool) -> Option<Row<'_>> {
        self.reader.reset();
        self.ends.clear();
        let input = text.as_bytes();
        let (mut read, mut written) = (0, 0);
        let (length, has_broken_quote) = loop {
            let spaces =
                input[read..].iter().take_while(|byte| **byte == b' ' && self.delimiter != b' ').count();
            let is_quoted = input.get(read + spaces) == Some(&b'"');
            read += if is_quoted { spaces } else { 0 };
            let (start, first_written) = (read, written);
            let (end, is_last) = loop {
                let is_at_end = read == input.len();
                if is_at_end && !is_whole {
                    return None;
                }
                let (outcome, taken, given) =
                    self.reader.read_field(&input[read..], &mut self.bytes[written..]);
                (read, written) = (read + taken, written + given);
                match outcome {
                    ReadFieldResult::InputEmpty => {}
                    ReadFieldResult::OutputFull => self.bytes.resize(self.bytes.len() * 2, 0),
                    ReadFieldResult::Field { record_end } if !is_at_end => break (read - 1, record_end),
                    _ => break (read, true),
                }
            };
            if is_quoted {
                let cell = text[start..end].trim_end_matches(' ');
                if !is_well_quoted(cell) {
                    // The quote may have swallowed good rows, so the row ends on the line where it opened.
                    let rest_of_line = line_end(&text[start..]).or(is_whole.then_some(text.len() - start))?;
                    written = first_written;
                    break (start + rest_of_line, true);
                }
                written -= end - start - cell.len();
            }
            self.ends.push((written, is_quoted));
            if is_last || self.ends.len() > MAX_COLUMNS {
                break (end, false);
            }
        };
        // Only ASCII has been taken out of valid text.
        let cells = std::str::from_utf8(&self.bytes[..written]).ok()?;
        Some(Row { length, has_broken_quote, cells, ends: &self.ends })
    }
}

fn is_well_quoted(cell: &str) -> bool {
    let Some(inside) = cell[1..].strip_suffix('"') else { return false };
    let mut quotes = memchr::memchr_iter(b'"', inside.as_bytes());
    while let Some(at) = quotes.next() {
        if quotes.next() != Some(at + 1) {
            return false;
        }
    }
    true
}

impl<'a> Row<'a> {
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// Empty beyond the last cell. In a padded file, the spaces around a cell are not part of it.
    pub fn cell(&self, index: usize, is_padded: bool) -> &'a str {
        let Some(&(end, is_quoted)) = self.ends.get(index) else { return "" };
        let cell = &self.cells[index.checked_sub(1).map_or(0, |before| self.ends[before].0)..end];
        if is_padded && !is_quoted { cell.trim() } else { cell }
    }

    pub fn trimmed(&self) -> impl Iterator<Item = &'a str> {
        (0..self.width()).map(|index| self.cell(index, false).trim_matches(is_blank))
    }

    pub fn is_blank(&self) -> bool {
        !self.has_broken_quote && self.cells.chars().all(is_blank)
    }

    /// Whether it has a space beside every delimiter, as in `id, name`.
    pub fn is_padded(&self) -> bool {
        let is_spaced = |index| {
            self.cell(index, false) != self.cell(index, true) && self.cell(index, false).starts_with(' ')
                || self.cell(index - 1, false) != self.cell(index - 1, true)
        };
        self.width() > 1 && (1..self.width()).all(is_spaced)
    }
}
