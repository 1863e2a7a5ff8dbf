//! Bytes as text, in whichever encoding an editor or a spreadsheet chose.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::UTF_8;
use lusine_runtime::Result;

use crate::intake::Intake;

/// The detector's hint. A few signs such as `°` and `³` show no language, and then this makes it choose Windows-1252.
const WESTERN: &[u8] = b"uk";

pub(crate) fn decode<'b>(intake: &mut Intake, bytes: &'b [u8]) -> Result<Cow<'b, str>> {
    let (text, encoding, is_malformed) = str::from_utf8(bytes).map_or_else(|_| detect(bytes), |_| UTF_8).decode(bytes);
    if is_malformed && let Some(at) = text.find(char::REPLACEMENT_CHARACTER) {
        let line = text[..at].split('\n').count();
        return Err(intake.refuse(format_args!("line {line} is not valid {}", encoding.name())));
    }
    if encoding != UTF_8 {
        intake.note(format_args!("it is not UTF-8, and is read as {}", encoding.name()));
    }
    Ok(text)
}

fn detect(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(Some(WESTERN), Utf8Detection::Allow)
}
