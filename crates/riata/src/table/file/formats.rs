//! Tells the formats apart, and opens each.

use std::sync::Arc;

use riata_core::{Error, Result};

use super::{Contents, Format, ReadOptions, Source};
use crate::table::csv::Csv;

/// Enough for the comments above an svmlight file's first row.
const TELLING_BYTES: usize = 1 << 13;

/// The first bytes of files that cannot be read, and what to say.
const FOREIGN: [(&[u8], &str); 5] = [
    (b"\xd0\xcf\x11\xe0", "an old (.xls) or password-protected workbook; save it as plain .xlsx or CSV"),
    (b"FEA1\0", "in the first version of Feather; save it again with a current pandas, Polars or pyarrow"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; decompress it, or use gzip"),
    (b"\xfd7zXZ", "compressed with xz; decompress it, or use gzip"),
    (b"BZh91AY", "compressed with bzip2; decompress it, or use gzip"),
];

/// By the contents, since streams have no name and names can be wrong.
pub(super) fn detect(source: &Source) -> Result<Format> {
    let head = source.head(TELLING_BYTES)?;
    if let Some((_, what)) = FOREIGN.iter().find(|(start, _)| head.starts_with(start)) {
        return Err(Error::Data(format!("the file is {what}")));
    }
    Ok(match head[..] {
        // A column may be called `PAR1` too, but no control character follows it.
        [b'P', b'A', b'R', b'1', 0x15 | 0x19, ..] => Format::Parquet,
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => Format::Ipc,
        [b'P', b'K', 3, 4, ..] => Format::Xlsx,
        #[cfg(feature = "svmlight")]
        _ if super::svmlight::is_start(&head) => Format::Svmlight,
        _ => Format::Csv,
    })
}

pub(super) fn open(format: Format, source: Source, options: &ReadOptions) -> Result<Arc<dyn Contents>> {
    options.check(format)?;
    Ok(match format {
        Format::Csv => Arc::new(Csv::new(source, options, false)?),
        #[cfg(feature = "parquet")]
        Format::Parquet => Arc::new(super::parquet::Parquet::open(&source)?),
        #[cfg(feature = "ipc")]
        Format::Ipc => super::ipc::open(source)?,
        #[cfg(feature = "xlsx")]
        Format::Xlsx => Arc::new(super::xlsx::open(&source, options)?),
        #[cfg(feature = "svmlight")]
        Format::Svmlight => Arc::new(super::svmlight::Svmlight::new(source)),
        #[allow(unreachable_patterns, reason = "each format is a feature")]
        _ => return Err(Error::Data(format!("this build cannot read the file; turn on riata's `{format}` feature"))),
    })
}
