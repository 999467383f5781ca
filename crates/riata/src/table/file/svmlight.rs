//! Sparse rows as SVMlight and LIBSVM write them: `label index:value index:value … # comment`.

use riata_core::{Error, Result};

use super::{Contents, Encoded, Parts, Pass, Pick, Piece, Pieces, Source};
use crate::table::csv::chunks::{CHUNK_BYTES, Chunk, Chunks};
use crate::table::{Column, SparseRows};
use crate::wording::quote;

/// Whether the first row with more than a label has the shape of this format.
pub(super) fn is_start(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let rows = head.lines().map(|line| words(line).take(2).collect::<Vec<_>>()).filter(|words| !words.is_empty());
    let mut labelled = rows.take_while(|words| words[0].split(',').all(|label| number(label).is_some()));
    let first = labelled.find_map(|words| words.get(1).copied());
    first.is_some_and(|word| word.starts_with("qid:") || feature(word).is_some())
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split('#').next().unwrap_or_default().trim_start_matches('\u{feff}').split_ascii_whitespace()
}

fn number(word: &str) -> Option<f64> {
    fast_float2::parse(word).ok().filter(|number: &f64| number.is_finite())
}

fn feature(word: &str) -> Option<(u32, f64)> {
    let colon = word.bytes().position(|byte| byte == b':')?;
    Some((word[..colon].parse().ok()?, number(&word[colon + 1..])?))
}

pub(super) struct Svmlight {
    source: Source,
    names: [String; 1],
}

impl Svmlight {
    pub fn new(source: Source) -> Self {
        Self { source, names: ["y".into()] }
    }
}

impl Contents for Svmlight {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn parts(&self, _picks: &[Pick], pass: Pass) -> Result<Parts> {
        let chunks = Chunks::new(self.source.reader(pass)?, 1, CHUNK_BYTES, None);
        Ok(Box::new(chunks.map(|chunk| Ok(Box::new(Lines(chunk?)) as _))))
    }
}

struct Lines(Chunk);

impl Lines {
    fn piece(&self) -> Result<Piece> {
        let (mut piece, mut labels, mut sparse) = (Piece::default(), Vec::new(), SparseRows::default());
        let mut row = Vec::new();
        for (text, line) in self.0.text()?.lines().zip(self.0.first_line..) {
            let fault = |word: &str, fix: &str| Error::Data(format!("line {line} has {}; {fix}", quote(word)));
            let mut words = words(text);
            let Some(label) = words.next() else { continue };
            piece.places.push(labels.len(), line);
            labels.push(number(label).ok_or_else(|| fault(label, "start each row with one number, its label"))?);
            row.clear();
            for word in words.filter(|word| !word.starts_with("qid:")) {
                row.push(feature(word).ok_or_else(|| fault(word, "write a feature as index:value, like `3:0.5`"))?);
            }
            row.sort_unstable_by_key(|&(index, _)| index);
            if let Some(pair) = row.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(Error::Data(format!("line {line} has the index {} twice; keep one", pair[0].0)));
            }
            sparse.push(&row);
        }
        Ok(Piece { rows: labels.len(), columns: vec![Column::numbers(labels)], sparse: Some(sparse), ..piece })
    }
}

impl Encoded for Lines {
    fn pieces<'a>(&'a self, _picks: &'a [Pick]) -> Pieces<'a> {
        Box::new(std::iter::once(self.piece()).filter(|piece| !piece.as_ref().is_ok_and(|piece| piece.rows == 0)))
    }
}
