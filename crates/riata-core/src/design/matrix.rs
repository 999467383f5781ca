//! Blocks of columns side by side, and the choice of some of them to compute with.

use std::collections::HashMap;
use std::sync::Arc;

use faer::Mat;

use super::dense::DenseGroup;
use super::factor::Factor;
use super::group::{Group, Pick, Rows};
use super::row_major::RowMajorGroup;
use super::sparse::Compressed;
use super::{Audit, Buffer, Selection};
use crate::{kernels, threads};

/// Columns to a group: few enough that wide data makes many tasks.
const GROUP_COLUMNS: usize = 512;
/// At most one column in this many of a large row-major array is copied, which bounds the extra memory.
const COPIED_ONE_IN: usize = 7;
/// Copies of this many values are too small to matter.
const FREELY_COPIED: usize = 1 << 19;

#[derive(Clone, Debug)]
pub(super) enum Block {
    ColumnMajor(Buffer<f64>),
    /// The values, and the length of a row.
    RowMajor(Buffer<f64>, usize),
    Sparse(Arc<Compressed>),
    Factor(Arc<Factor>),
}

#[derive(Clone, Debug)]
pub(crate) struct Matrix {
    rows: usize,
    columns: usize,
    /// Each block with its first column.
    blocks: Arc<Vec<(usize, Block)>>,
    /// Contiguous copies of some columns of a row-major block.
    copies: Arc<HashMap<usize, Buffer<f64>>>,
    /// Where columns were left out: the stored column behind each one that remains.
    kept: Option<Arc<Vec<usize>>>,
    stored_columns: usize,
}

impl Matrix {
    pub fn new(rows: usize) -> Self {
        Self { rows, columns: 0, blocks: Arc::default(), copies: Arc::default(), kept: None, stored_columns: 0 }
    }

    pub(super) fn push(&mut self, block: Block, width: usize) {
        let start = self.stored_columns;
        Arc::make_mut(&mut self.blocks).push((start, block));
        if let Some(kept) = &mut self.kept {
            Arc::make_mut(kept).extend(start..start + width);
        }
        self.stored_columns += width;
        self.columns += width;
    }

    /// This matrix with one more dense column.
    pub fn with_column(&self, values: Buffer<f64>) -> Self {
        let mut wider = self.clone();
        wider.push(Block::ColumnMajor(values), 1);
        wider
    }

    /// The given columns alone, sharing their values.
    pub fn keeping(&self, columns: &[usize]) -> Self {
        let kept = columns.iter().map(|&column| self.stored_column(column)).collect();
        Self { columns: columns.len(), kept: Some(Arc::new(kept)), ..self.clone() }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    fn stored_column(&self, column: usize) -> usize {
        self.kept.as_ref().map_or(column, |kept| kept[column])
    }

    /// The index of a column's block, and the column's place in it.
    fn locate(&self, column: usize) -> (usize, usize) {
        let column = self.stored_column(column);
        let block = self.blocks.partition_point(|(start, _)| *start <= column) - 1;
        (block, column - self.blocks[block].0)
    }

    fn block_of(&self, column: usize) -> (&Block, usize) {
        let (block, place) = self.locate(column);
        (&self.blocks[block].1, place)
    }

    /// How many values a column stores.
    pub fn stored(&self, column: usize) -> usize {
        match self.block_of(column) {
            (Block::Sparse(sparse), place) => sparse.values_of(place).len(),
            (Block::Factor(factor), place) => factor.count(place),
            _ => self.rows,
        }
    }

    /// How many values all the columns store.
    pub fn stored_in_all(&self) -> usize {
        (0..self.columns).map(|column| self.stored(column)).sum()
    }

    /// Whether a column is read entry by entry, and so centred only implicitly.
    pub fn is_scattered(&self, column: usize) -> bool {
        match self.block_of(column).0 {
            Block::Sparse(_) => self.stored(column) < self.rows,
            Block::Factor(_) => true,
            _ => false,
        }
    }

    /// Whether any columns are compressed, and so slower to multiply than a factor's.
    pub fn has_sparse_columns(&self) -> bool {
        self.blocks.iter().any(|(_, block)| matches!(block, Block::Sparse(_)))
    }

    pub fn is_indicator(&self, column: usize) -> bool {
        matches!(self.block_of(column).0, Block::Factor(factor) if factor.is_indicator)
    }

    /// A column's values where they lie side by side. A sparse column with no gaps does.
    fn contiguous(&self, column: usize) -> Option<&[f64]> {
        match self.block_of(column) {
            (Block::ColumnMajor(values), place) => Some(&values[place * self.rows..][..self.rows]),
            (Block::RowMajor(..), _) => self.copies.get(&self.stored_column(column)).map(|copy| &**copy),
            (Block::Sparse(sparse), place) => Some(sparse.values_of(place)).filter(|all| all.len() == self.rows),
            (Block::Factor(_), _) => None,
        }
    }

    /// One cell of a column that is not scattered.
    pub(super) fn dense_value(&self, row: usize, column: usize) -> Option<f64> {
        match self.block_of(column) {
            (Block::RowMajor(values, width), place) => Some(values[row * width + place]),
            _ => self.contiguous(column).map(|values| values[row]),
        }
    }

    pub fn column(&self, column: usize) -> Vec<f64> {
        let mut tile = Mat::zeros(self.rows, 1);
        self.select([column], |_| (0.0, 1.0)).write(Rows::Range(0, self.rows), None, &mut tile);
        tile.col_as_slice(0).to_vec()
    }

    /// The given columns, each less the centre and times the factor that `standardise` returns for it.
    pub fn select(
        &self,
        columns: impl IntoIterator<Item = usize>,
        standardise: impl Fn(usize) -> (f64, f64),
    ) -> Selection<'_> {
        let mut groups: Vec<Box<dyn Group + '_>> = Vec::new();
        let (mut contiguous, mut others) = (Vec::new(), Vec::<Vec<Pick>>::new());
        for (slot, column) in columns.into_iter().enumerate() {
            let (block, place) = self.locate(column);
            let pick = Pick::new(place, slot, standardise(column));
            match self.contiguous(column) {
                Some(values) => contiguous.push((pick, values)),
                None => {
                    others.resize_with(others.len().max(block + 1), Vec::new);
                    others[block].push(pick);
                }
            }
            if contiguous.len() == GROUP_COLUMNS {
                groups.push(Box::new(DenseGroup::new(&contiguous)));
                contiguous.clear();
            }
        }
        if !contiguous.is_empty() {
            groups.push(Box::new(DenseGroup::new(&contiguous)));
        }
        for (mut picks, (_, block)) in others.into_iter().zip(self.blocks.iter()).filter(|(picks, _)| !picks.is_empty())
        {
            picks.sort_unstable_by_key(|pick| (pick.place(), pick.slot()));
            match block {
                Block::Factor(factor) => groups.push(factor.group(picks)),
                Block::Sparse(sparse) => groups.extend(picks.chunks(GROUP_COLUMNS).map(|chunk| sparse.group(chunk))),
                Block::RowMajor(values, width) => {
                    for near in picks.chunk_by(|a, b| a.place() / GROUP_COLUMNS == b.place() / GROUP_COLUMNS) {
                        groups.push(Box::new(RowMajorGroup::new(values, *width, near)));
                    }
                }
                Block::ColumnMajor(_) => unreachable!("column-major columns are contiguous"),
            }
        }
        Selection::new(self.rows, groups)
    }

    /// Whether [`Matrix::favour`] would copy so many of the columns that fewer are worth some time.
    pub fn strains_to_favour(&self, columns: &[usize]) -> bool {
        let strided = columns.iter().filter(|&&column| matches!(self.block_of(column).0, Block::RowMajor(..))).count();
        strided * self.rows > FREELY_COPIED && 5 * strided * COPIED_ONE_IN > 2 * self.stored_columns
    }

    /// Becomes quick at reading `columns` again and again: a few columns of a row-major array are copied.
    pub fn favour(&mut self, columns: &[usize]) {
        let strided = |column: &usize| matches!(self.block_of(*column).0, Block::RowMajor(..));
        let mut wanted: Vec<usize> = columns.iter().copied().filter(strided).collect();
        // Whole rows are as quick to read as a copy.
        let is_cheap = wanted.len() * self.rows <= FREELY_COPIED && wanted.len() < self.stored_columns;
        if !is_cheap && wanted.len() * COPIED_ONE_IN > self.stored_columns {
            wanted.clear();
        }
        let copy_of = |&column: &usize| self.copies.get_key_value(&self.stored_column(column));
        let mut copies: HashMap<_, _> = wanted.iter().filter_map(copy_of).map(|(&j, copy)| (j, copy.clone())).collect();
        wanted.retain(|column| copy_of(column).is_none());
        wanted.sort_unstable();
        // The copies that are no longer wanted make room for the new ones.
        self.copies = Arc::default();
        let gathered = threads::map(4 * wanted.len() * self.rows, wanted.chunks(32), |chunk| {
            let mut tile = Mat::zeros(self.rows, chunk.len());
            self.select(chunk.iter().copied(), |_| (0.0, 1.0)).write(Rows::Range(0, self.rows), None, &mut tile);
            (0..chunk.len()).map(|slot| Buffer::from(tile.col_as_slice(slot).to_vec())).collect::<Vec<_>>()
        });
        copies.extend(wanted.iter().map(|&column| self.stored_column(column)).zip(gathered.into_iter().flatten()));
        self.copies = copies.into();
    }

    /// For a matrix that starts with a borrowed dense array.
    pub fn audit(&self) -> Option<Audit> {
        match self.blocks.first() {
            Some((_, Block::ColumnMajor(array) | Block::RowMajor(array, _))) if array.may_change() => {
                Some(Audit::new(array.clone()))
            }
            _ => None,
        }
    }

    /// A digest of the values that their owner could change, but for those that [`Matrix::audit`] covers.
    pub fn digest(&self) -> u64 {
        let of_block = |(_, block): &(usize, Block)| match block {
            Block::ColumnMajor(values) | Block::RowMajor(values, _) => values.digest(),
            Block::Sparse(sparse) => sparse.digest(),
            Block::Factor(factor) => factor.digest(),
        };
        self.blocks.iter().skip(usize::from(self.audit().is_some())).map(of_block).fold(0, kernels::add_digests)
    }
}
