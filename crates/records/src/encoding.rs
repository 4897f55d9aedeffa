//! Deciding which encoding a file is in, or that it is not text.

use std::io::Read;

use backroom_model::ListenerRule;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::Unreadable;
use crate::text::{CHUNK, Lines, Source};

const NOT_TEXT: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a spreadsheet or a zip archive; save it as CSV, or unpack it"),
    (b"\xD0\xCF\x11\xE0", "a spreadsheet or another Office document; save it as CSV"),
    (b"\x1F\x8B", "compressed with gzip; unpack it"),
    (b"%PDF-", "a PDF document; export its data as CSV"),
    (b"\xFF\xFE\0\0", "in UTF-32; save it as UTF-8"),
    (b"\0\0\xFE\xFF", "in UTF-32; save it as UTF-8"),
];

pub(crate) fn of(rule: &ListenerRule, file: &mut dyn Source) -> Result<&'static Encoding, Unreadable> {
    let mut head = Vec::with_capacity(1024);
    file.rewind()?;
    file.take(1024).read_to_end(&mut head)?;
    if let Some((_, what)) = NOT_TEXT.iter().find(|(mark, _)| head.starts_with(mark)) {
        return Err(Unreadable::Refused(format!("the file is {what}")));
    }
    let marked = Encoding::for_bom(&head).map(|found| found.0);
    let named = rule.named_encoding().map_err(Unreadable::Refused)?;
    let known = marked.or_else(|| unmarked_utf16(&head)).or(named).or_else(|| declared(&head));
    let start = known.unwrap_or(WINDOWS_1252).decode_with_bom_removal(&head).0;
    let controls = start.bytes().filter(|byte| matches!(byte, 0..=8 | 14..=25)).count();
    if controls > 4 && controls * 25 > start.len() && rule.delimiter.is_none() {
        return Err(Unreadable::Refused(
            "the file is binary, not text; export it as CSV, JSON or XML".to_owned(),
        ));
    }
    known.map_or_else(|| by_content(file), Ok)
}

/// In UTF-16, every other byte of ASCII text is zero.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let pairs = head.as_chunks::<2>().0;
    let mostly = |zero: usize| {
        pairs.iter().filter(|pair| pair[zero] == 0 && pair[1 - zero] != 0).count() * 2 > pairs.len().max(2)
    };
    mostly(1).then_some(UTF_16LE).or_else(|| mostly(0).then_some(UTF_16BE))
}

/// What an XML declaration names. One that is readable as ASCII cannot be right about UTF-16.
fn declared(head: &[u8]) -> Option<&'static Encoding> {
    let end = memchr::memmem::find(head, b"?>")?;
    let declaration = std::str::from_utf8(&head[..end]).ok()?.trim_start().strip_prefix("<?xml")?;
    let label = declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
    Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())
}

/// Reads the whole file, since the first byte that tells UTF-8 from Windows-1252 can be its last.
fn by_content(file: &mut dyn Source) -> Result<&'static Encoding, Unreadable> {
    let (mut has_utf8, mut is_foreign, mut first_other) = (false, false, None);
    let (mut bytes, mut lines) = (Vec::with_capacity(CHUNK + 4), Lines::default());
    file.rewind()?;
    loop {
        let is_last = file.take(CHUNK as u64).read_to_end(&mut bytes)? < CHUNK;
        // A character that the chunk may have cut in two waits for the next.
        let cut = bytes.iter().rev().take(3).position(|byte| *byte >= 0xC0).filter(|_| !is_last);
        let end = bytes.len() - cut.map_or(0, |back| back + 1);
        let whole = &bytes[..end];
        let valid = Encoding::utf8_valid_up_to(whole);
        if first_other.is_none() {
            lines.pass(&whole[..valid]);
        }
        if valid == whole.len() {
            has_utf8 |= !whole.is_ascii();
        } else {
            first_other = Some(lines.current);
            has_utf8 |= whole.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
            // Windows-1252 leaves these bytes unused, and Western words are not all accents.
            is_foreign |= whole.iter().any(|byte| matches!(byte, 0x81 | 0x8D | 0x8F | 0x90 | 0x9D))
                || whole.split(|byte| *byte < 0xC0).any(|run| run.len() > 4);
        }
        match first_other {
            Some(line) if has_utf8 || is_foreign => {
                let cause = "the text is not UTF-8, nor is the file all Windows-1252; save it as UTF-8, or set \
                             `encoding`";
                return Err(Unreadable::at(line, cause));
            }
            Some(_) if is_last => return Ok(WINDOWS_1252),
            None if is_last => return Ok(UTF_8),
            _ => drop(bytes.drain(..end)),
        }
    }
}
