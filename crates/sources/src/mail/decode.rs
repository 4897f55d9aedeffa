//! Undoing transfer encodings and character sets, as leniently as mail programs do.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use mail_parser::decoders::charsets::map::charset_decoder;
use mail_parser::decoders::quoted_printable::quoted_printable_decode_char;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(super) fn bytes(body: &[u8], transfer_encoding: Option<&str>) -> Vec<u8> {
    let name = transfer_encoding.and_then(|name| name.split([' ', ';', '(']).next());
    match name.map(str::to_ascii_lowercase).as_deref() {
        Some("base64") => from_base64(body),
        Some("quoted-printable") => from_quoted_printable(body),
        _ => body.to_vec(),
    }
}

/// Mail with no label, or labelled as ASCII, is mostly UTF-8 or Windows-1252.
pub(super) fn text(bytes: Vec<u8>, charset: Option<&str>) -> String {
    let charset = charset.filter(|name| !name.eq_ignore_ascii_case("us-ascii"));
    if let Some(decode) = charset.and_then(|name| charset_decoder(name.as_bytes())) {
        return decode(&bytes);
    }
    let is_utf8 = charset.is_some_and(|name| name.to_ascii_lowercase().starts_with("utf"));
    String::from_utf8(bytes).unwrap_or_else(|not_utf8| match charset_decoder(b"windows-1252") {
        Some(decode) if !is_utf8 => decode(not_utf8.as_bytes()),
        _ => String::from_utf8_lossy(not_utf8.as_bytes()).into_owned(),
    })
}

fn from_base64(body: &[u8]) -> Vec<u8> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    // After padding comes either more base64, from a sender that encodes in pieces, or a list's footer.
    let is_pure = body.iter().all(|byte| is_digit(byte) || *byte == b'=' || byte.is_ascii_whitespace());
    let mut decoded = Vec::new();
    for piece in body.split(|byte| *byte == b'=').take(if is_pure { usize::MAX } else { 1 }) {
        let mut digits: Vec<u8> = piece.iter().copied().filter(is_digit).collect();
        if digits.len() % 4 == 1 {
            digits.pop();
        }
        decoded.extend(BASE64.decode(digits).unwrap_or_default());
    }
    decoded
}

/// A stray `=` stands for itself, where mail-parser would give up on the whole part.
fn from_quoted_printable(body: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(body.len());
    for line in body.split_inclusive(|byte| *byte == b'\n') {
        let (mut rest, ending) = match line.trim_ascii_end().strip_suffix(b"=") {
            Some(continued) => (continued, &b""[..]),
            None => (line.trim_ascii_end(), &line[without_line_end(line).len()..]),
        };
        while let [first, after @ ..] = rest {
            let escaped = match rest {
                [b'=', high, low, after @ ..] => quoted_printable_decode_char(*high, *low).zip(Some(after)),
                _ => None,
            };
            let (byte, after) = escaped.unwrap_or((*first, after));
            decoded.push(byte);
            rest = after;
        }
        decoded.extend_from_slice(ending);
    }
    decoded
}

pub(super) fn without_line_end(bytes: &[u8]) -> &[u8] {
    bytes.strip_suffix(b"\r\n").or_else(|| bytes.strip_suffix(b"\n")).unwrap_or(bytes)
}
