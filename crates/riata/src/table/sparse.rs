//! The numbered features of an svmlight file, which are never made dense.

use foldhash::{HashMap, HashSet};
use riata_core::{Design, Error, Indices, Names, Order, Result, require_memory};

use crate::wording::quote;

/// Each row's features, by their indices in the file.
#[derive(Debug, Default)]
pub(crate) struct SparseRows {
    ends: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl SparseRows {
    #[cfg(feature = "svmlight")]
    pub(super) fn push(&mut self, row: &[(u32, f64)]) {
        self.indices.extend(row.iter().map(|&(index, _)| index));
        self.values.extend(row.iter().map(|&(_, value)| value));
        self.ends.push(self.values.len());
    }

    #[cfg(feature = "csv")]
    pub(super) fn append(&mut self, mut later: Self) {
        self.ends.extend(later.ends.iter().map(|end| self.values.len() + end));
        self.indices.append(&mut later.indices);
        self.values.append(&mut later.values);
    }

    #[cfg(feature = "csv")]
    pub(super) fn entries(&self) -> usize {
        self.values.len()
    }

    /// A column for each index that occurs, in ascending order. Index 7 is named `f7`.
    pub fn design(&self) -> Result<Design> {
        let mut distinct = HashSet::default();
        self.indices.iter().for_each(|&index| _ = distinct.insert(index));
        let mut indices = Vec::from_iter(distinct);
        indices.sort_unstable();
        self.with_indices(&indices)?.named(indices.iter().map(|index| format!("f{index}")).collect())
    }

    /// The columns of a fit. Other indices are left out: they were zero throughout its data.
    pub fn design_for(&self, names: &Names) -> Result<Design> {
        let index = |name: &str| {
            name.strip_prefix('f').and_then(|index| index.parse().ok()).ok_or_else(|| {
                Error::Data(format!(
                    "the fit has the column {}, but an svmlight file has only `f1`, `f2` and so on; predict from \
                     data like those that were fitted",
                    quote(name)
                ))
            })
        };
        self.with_indices(&names.iter().map(|name| index(&name)).collect::<Result<Vec<u32>>>()?)
    }

    fn with_indices(&self, indices: &[u32]) -> Result<Design> {
        let entries = self.values.len();
        require_memory([entries, 3], format_args!("sorting {entries} sparse values by column"), "use fewer rows")?;
        let column_of: HashMap<u32, i32> = indices.iter().copied().zip(0..).collect();
        let (mut starts, mut start) = (vec![0], 0);
        let (mut columns, mut values) = (Vec::with_capacity(self.values.len()), Vec::with_capacity(self.values.len()));
        for &end in &self.ends {
            for entry in std::mem::replace(&mut start, end)..end {
                if let Some(&column) = column_of.get(&self.indices[entry]) {
                    columns.push(column);
                    values.push(self.values[entry]);
                }
            }
            starts.push(values.len() as i64);
        }
        let (starts, columns) = (Indices::Wide(starts.into()), Indices::Narrow(columns.into()));
        Design::sparse(starts, columns, values, (self.ends.len(), indices.len()), Order::RowMajor)
    }
}
