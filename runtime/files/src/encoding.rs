//! Bytes as text, in whichever encoding an editor or a spreadsheet chose.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// The error is the cause, for the user.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let (encoding, mark) = match bytes {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            return Err("it is a spreadsheet's workbook, not text; export its sheet as CSV".to_owned());
        }
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err("it is UTF-32; save it as UTF-8".to_owned()),
        _ => Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes), 0)),
    };
    let (text, is_malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    let line_of = |letter| text.split(letter).next().unwrap_or_default().split('\n').count();
    if is_malformed {
        return Err(format!("line {} is not valid {}", line_of(char::REPLACEMENT_CHARACTER), encoding.name()));
    }
    if text.contains('\0') {
        return Err(format!("line {} holds a zero byte, so this is no text", line_of('\0')));
    }
    Ok(text)
}

/// A header is mostly ASCII, so in UTF-16 every other byte is zero.
fn guess(bytes: &[u8]) -> &'static Encoding {
    let start = &bytes[..bytes.len().min(64)];
    let is_zero_from = |first| start.iter().skip(first).step_by(2).filter(|byte| **byte == 0).count() * 4 > start.len();
    match (is_zero_from(0), is_zero_from(1)) {
        (true, false) => UTF_16BE,
        (false, true) => UTF_16LE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    }
}
