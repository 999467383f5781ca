//! What every format provides: parts that decode to pieces of the table.

use riata_core::Result;

use super::{Pass, Pick};
use crate::table::csv::Evidence;
use crate::table::{Column, Places, SparseRows};

/// The most cells in a piece, unless that is fewer than [`FEWEST_PIECE_ROWS`].
const PIECE_CELLS: usize = 1 << 20;
/// Each column of a piece has a cost of its own, which a very wide table must spread over some rows.
const FEWEST_PIECE_ROWS: usize = 32;

pub(in crate::table) fn piece_rows(columns: usize) -> usize {
    (PIECE_CELLS / columns.max(32)).max(FEWEST_PIECE_ROWS)
}

/// Consecutive rows of the picked columns, before anything is judged that depends on other rows.
#[derive(Default)]
pub(in crate::table) struct Piece {
    pub rows: usize,
    pub columns: Vec<Column>,
    pub sparse: Option<SparseRows>,
    pub places: Places,
    pub evidence: Evidence,
}

pub(in crate::table) type Pieces<'a> = Box<dyn Iterator<Item = Result<Piece>> + 'a>;
pub(in crate::table) type Parts = Box<dyn Iterator<Item = Result<Box<dyn Encoded>>> + Send>;

/// A part as the file has it.
pub(in crate::table) trait Encoded: Send {
    fn pieces<'a>(&'a self, picks: &'a [Pick]) -> Pieces<'a>;
}

/// An open file of one format.
pub(in crate::table) trait Contents: Send + Sync {
    fn names(&self) -> &[String];

    fn parts(&self, picks: &[Pick], pass: Pass) -> Result<Parts>;

    /// About how many rows there are; zero if that is not known.
    fn expected_rows(&self) -> usize {
        0
    }

    /// Settles what the format's cells leave open, in a piece or in all of them joined.
    fn settle(&self, _piece: &mut Piece, _picks: &[Pick], _pass: Pass) -> Result<()> {
        Ok(())
    }
}
