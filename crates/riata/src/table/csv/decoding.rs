//! From bytes in any encoding to UTF-8.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use riata_core::{Error, Result};

use super::chunks::CHUNK_BYTES;
use crate::table::file::{Pass, Reader, Source};
use crate::wording::quote;

/// The detector is slow, so it sees only this much, around the first byte that is not UTF-8.
const DETECTED_BYTES: usize = 1 << 15;

/// The encoding that a byte-order mark, else the `label`, else the text shows.
pub(super) fn encoding_of(source: &Source, label: Option<&str>) -> Result<&'static Encoding> {
    let named = |label: &str| {
        Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            Error::Data(format!("{} is not an encoding; try `utf-8`, `windows-1252` or `utf-16le`", quote(label)))
        })
    };
    let (given, head) = (label.map(named).transpose()?, source.head(CHUNK_BYTES)?);
    if let Some(encoding) = Encoding::for_bom(&head).map(|(marked, _)| marked).or(given) {
        return Ok(encoding);
    }
    let valid = Encoding::utf8_valid_up_to(&head);
    if valid == head.len() {
        return Ok(UTF_8);
    }
    let line_start = head[..valid].iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
    let end = head.len().min(valid + DETECTED_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&head[line_start..end], false);
    Ok(detector.guess(None, Utf8Detection::Allow))
}

/// UTF-8 is passed on as it is, to be checked in parallel.
pub(super) fn decoded(source: &Source, encoding: &'static Encoding, pass: Pass) -> Result<Reader> {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(Some(encoding).filter(|&encoding| encoding != UTF_8)).utf8_passthru(true).strip_bom(true);
    Ok(Box::new(builder.build(source.reader(pass)?)))
}
