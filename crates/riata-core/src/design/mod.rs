//! The columns of a model: dense in either order, sparse, or factors kept as integer codes.

mod audit;
mod buffer;
mod crossing;
mod dense;
mod factor;
mod group;
mod matrix;
mod moments;
mod names;
mod row_major;
mod scaling;
mod scattered_products;
mod selection;
mod sparse;
mod spread;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use audit::{Audit, Check, unchanged};
pub use buffer::Buffer;
use factor::Factor;
pub(crate) use group::{Entry, Rows};
use matrix::Block;
pub(crate) use matrix::Matrix;
pub(crate) use moments::{Moments, Part, RowWeights, TILE_ROWS};
pub use names::Names;
pub(crate) use scaling::Scaling;
pub use scaling::Standardize;
pub(crate) use selection::Selection;
use sparse::Compressed;
pub use sparse::Indices;
pub(crate) use spread::Spread;

use crate::error::ensure;
use crate::{Error, Result};

/// Row-major arrays up to this many values are transposed, which is quicker than reading them in place.
const TRANSPOSED_UP_TO: usize = 1 << 18;

/// Which index of a matrix varies slowest in memory. For a sparse matrix these are CSC and CSR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Each column is contiguous, as in Fortran and R.
    ColumnMajor,
    /// Each row is contiguous, as in C.
    RowMajor,
}

/// Adjacent columns that stand or fall together, such as the indicators of one factor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// As written in the formula.
    pub name: String,
    /// Its columns in the design.
    pub columns: Range<usize>,
    /// The higher-order terms that contain this one.
    pub within: Vec<usize>,
}

/// Named columns of numbers, without the intercept. Cloning shares the values.
#[derive(Clone, Debug)]
pub struct Design {
    pub(crate) matrix: Matrix,
    names: Names,
    terms: Option<Arc<[Term]>>,
}

impl Design {
    /// A design with no columns yet.
    pub fn new(rows: usize) -> Self {
        Self { matrix: Matrix::new(rows), names: Names::default(), terms: None }
    }

    /// A dense matrix, read in place.
    pub fn dense(values: impl Into<Buffer<f64>>, rows: usize, columns: usize, order: Order) -> Result<Self> {
        let values: Buffer<f64> = values.into();
        let count = values.len();
        ensure!(Some(count) == rows.checked_mul(columns), Data, "{count} values cannot fill {rows} × {columns} cells");
        let block = match order {
            Order::RowMajor if columns > 1 && count > TRANSPOSED_UP_TO => Block::RowMajor(values, columns),
            Order::RowMajor if columns > 1 => {
                let (values, mut transposed) = (&*values, Vec::with_capacity(count));
                for column in 0..columns {
                    transposed.extend((0..rows).map(|row| values[row * columns + column]));
                }
                Block::ColumnMajor(transposed.into())
            }
            _ => Block::ColumnMajor(values),
        };
        Ok(Self::of_one_block(rows, columns, block))
    }

    /// A compressed sparse matrix. CSC with sorted, distinct indices is read in place, unless it is one-hot;
    /// anything else is rearranged, and duplicate entries add up.
    pub fn sparse(
        starts: Indices,
        indices: Indices,
        values: impl Into<Buffer<f64>>,
        (rows, columns): (usize, usize),
        order: Order,
    ) -> Result<Self> {
        let compressed = Compressed::new(&starts, indices, values.into(), (rows, columns), order)?;
        let Some(factors) = compressed.as_factors() else {
            return Ok(Self::of_one_block(rows, columns, Block::Sparse(compressed.into())));
        };
        let mut matrix = Matrix::new(rows);
        for factor in factors {
            let width = factor.columns();
            matrix.push(Block::Factor(factor.into()), width);
        }
        Ok(Self { matrix, names: Names::numbered(columns), terms: None })
    }

    fn of_one_block(rows: usize, columns: usize, block: Block) -> Self {
        let mut matrix = Matrix::new(rows);
        matrix.push(block, columns);
        Self { matrix, names: Names::numbered(columns), terms: None }
    }

    /// Replaces the names of the columns.
    pub fn named(mut self, names: Vec<String>) -> Result<Self> {
        let (given, columns) = (names.len(), self.columns());
        ensure!(given == columns, Data, "there are {given} names for {columns} columns; give one name a column");
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(name.as_str())) {
            return Err(Error::Data(format!("two columns are named `{name}`; give each its own name")));
        }
        self.names = names.into();
        Ok(self)
    }

    /// Adds a dense column.
    pub fn push_column(&mut self, name: String, values: Buffer<f64>) -> Result<()> {
        self.check_length(&name, values.len())?;
        self.matrix.push(Block::ColumnMajor(values), 1);
        self.names.extend([name]);
        Ok(())
    }

    /// Adds a factor's columns. Column `k` is 1, or `multiplier`, in the rows whose code `c` has
    /// `column_of_code[c] == Some(k)`, and 0 elsewhere.
    pub fn push_factor(
        &mut self,
        names: Vec<String>,
        codes: Buffer<u32>,
        column_of_code: Vec<Option<u32>>,
        multiplier: Option<Buffer<f64>>,
    ) -> Result<()> {
        let Some(name) = names.first() else { return Ok(()) };
        self.check_length(name, codes.len())?;
        self.check_length(name, multiplier.as_ref().map_or(codes.len(), |values| values.len()))?;
        let known = codes.iter().max().is_none_or(|&code| (code as usize) < column_of_code.len());
        let named = column_of_code.iter().flatten().all(|&column| (column as usize) < names.len());
        ensure!(known && named, Data, "the factor of `{name}` has a code with no level, or a level with no name");
        let factor = Factor::new(codes, column_of_code, multiplier, names.len());
        self.matrix.push(Block::Factor(factor.into()), names.len());
        self.names.extend(names);
        Ok(())
    }

    fn check_length(&self, name: &str, length: usize) -> Result<()> {
        ensure!(length == self.rows(), Data, "column `{name}` has {length} values for {} rows", self.rows());
        Ok(())
    }

    /// Groups the columns into terms, which must cover them in order.
    pub fn set_terms(&mut self, terms: Vec<Term>) {
        self.terms = Some(terms.into());
    }

    /// The terms; by default each column is one.
    pub fn terms(&self) -> Arc<[Term]> {
        let alone = |j| Term { name: self.names.get(j).into_owned(), columns: j..j + 1, within: Vec::new() };
        self.terms.clone().unwrap_or_else(|| (0..self.columns()).map(alone).collect())
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.matrix.rows()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.matrix.columns()
    }

    /// The names of the columns.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The given columns alone, sharing their values. Each is a term of its own until [`Design::set_terms`].
    pub fn keeping(&self, columns: &[usize]) -> Self {
        let names: Vec<String> = columns.iter().map(|&column| self.names.get(column).into_owned()).collect();
        Self { matrix: self.matrix.keeping(columns), names: names.into(), terms: None }
    }

    /// These names and terms for other rows.
    pub(crate) fn with_matrix(&self, matrix: Matrix) -> Self {
        Self { matrix, ..self.clone() }
    }

    /// A dense copy of one column.
    pub fn column(&self, column: usize) -> Vec<f64> {
        self.matrix.column(column)
    }

    /// Refuses the first of `columns` that holds NaN or infinity.
    pub(crate) fn check_finite(&self, columns: impl IntoIterator<Item = usize>) -> Result<()> {
        for column in columns {
            if let Some((row, value)) = self.column(column).into_iter().enumerate().find(|cell| !cell.1.is_finite()) {
                return Err(Error::Data(format!(
                    "column `{}` is {value} in row {row} (counting from 0); drop that row or fill in the value",
                    self.names.get(column)
                )));
            }
        }
        Ok(())
    }
}
