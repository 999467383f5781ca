//! What each kind of storage does for the columns picked from it.

use std::ops::Range;
use std::sync::OnceLock;

use faer::{Mat, MatMut, MatRef};

use super::audit::Reading;
use super::crossing::Coded;
use crate::kernels::{self, Line, WAYS};

/// A chosen column. Computations see `(value − centre)·factor`, at position `slot` of their vectors.
#[derive(Clone, Copy)]
pub(super) struct Pick {
    place: u32,
    slot: u32,
    pub centre: f64,
    pub factor: f64,
}

impl Pick {
    pub fn new(place: usize, slot: usize, (centre, factor): (f64, f64)) -> Self {
        Self { place: place as u32, slot: slot as u32, centre, factor }
    }

    /// The column's place in its block.
    #[inline]
    pub fn place(&self) -> usize {
        self.place as usize
    }

    #[inline]
    pub fn slot(&self) -> usize {
        self.slot as usize
    }
}

/// Some rows, in ascending order.
#[derive(Clone, Copy)]
pub(crate) enum Rows<'a> {
    /// From the first up to the second.
    Range(usize, usize),
    List(&'a [u32]),
}

impl Rows<'_> {
    pub fn len(&self) -> usize {
        match self {
            Rows::Range(start, end) => end - start,
            Rows::List(rows) => rows.len(),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> usize {
        match self {
            Rows::Range(start, _) => start + index,
            Rows::List(rows) => rows[index] as usize,
        }
    }

    /// The smallest range that holds them.
    pub fn span(&self) -> Range<usize> {
        if self.len() == 0 { 0..0 } else { self.get(0)..self.get(self.len() - 1) + 1 }
    }

    /// Where `row` stands among them.
    pub fn position(&self, row: usize) -> Option<usize> {
        match self {
            Rows::Range(start, end) => (*start..*end).contains(&row).then(|| row - start),
            Rows::List(rows) => rows.binary_search(&(row as u32)).ok(),
        }
    }
}

/// A stored value of a scattered column, neither centred nor scaled.
#[derive(Clone, Copy, Default)]
pub(crate) struct Entry {
    pub row: u32,
    pub column: u32,
    pub value: f64,
}

/// One scaled value for each of some rows, with the slot of its column.
#[derive(Clone, Default)]
pub(super) struct Layer {
    pub slots: Vec<u32>,
    pub values: Vec<f64>,
}

impl Layer {
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = (usize, f64)> {
        self.slots.iter().zip(&self.values).map(|(&slot, &value)| (slot as usize, value))
    }
}

pub(super) type LayerReader<'a> = Box<dyn Fn(Rows<'_>, &mut Layer) + Sync + 'a>;

/// Vectors over all rows. Scattered columns read them interleaved, which is done once for all groups.
pub(super) struct Vectors<'a> {
    pub columns: &'a [&'a [f64]],
    interleaved: OnceLock<(Vec<Vec<Line>>, Vec<f64>)>,
}

impl<'a> Vectors<'a> {
    pub fn new(columns: &'a [&'a [f64]]) -> Self {
        Self { columns, interleaved: OnceLock::new() }
    }

    /// Fills `out` from `products`, which gives each pick's uncentred products with some interleaved vectors.
    pub fn fill_scattered(&self, picks: &[Pick], mut out: MatMut<'_, f64>, products: impl Fn(&[Line]) -> Vec<Line>) {
        let (interleaved, totals) = self.interleaved.get_or_init(|| {
            let totals = self.columns.iter().map(|vector| kernels::sum(vector)).collect();
            (self.columns.chunks(WAYS).map(kernels::interleave).collect(), totals)
        });
        for (batch, lines) in interleaved.iter().enumerate() {
            let products = products(lines);
            for (k, total) in totals.iter().enumerate().skip(batch * WAYS).take(WAYS) {
                for ((out, pick), product) in out.as_mut().col_mut(k).iter_mut().zip(picks).zip(&products) {
                    *out = product.0[k % WAYS] - pick.centre * total;
                }
            }
        }
    }
}

/// Picked columns of one kind. Vectors over columns are in the order of `picks`, and vectors over rows cover just
/// the rows given. Every method subtracts the centres; only `write` applies the factors.
pub(super) trait Group: Send + Sync {
    fn picks(&self) -> &[Pick];

    /// How many values a pass over all rows reads.
    fn cost(&self) -> usize;

    /// `out += X·coefficients`
    fn add_product(&self, rows: Range<usize>, coefficients: &[f64], out: &mut [f64]);

    /// `out = Xᵀ·vector`, into zeros.
    fn cross(&self, rows: Range<usize>, vector: &[f64], out: &mut [f64]);

    /// [`Self::add_product`] for each row of `coefficients` and column of `out`.
    fn add_products(&self, rows: Range<usize>, coefficients: MatRef<'_, f64>, out: &mut Mat<f64>) {
        for (k, coefficients) in coefficients.row_iter().enumerate() {
            let coefficients = Vec::from_iter(coefficients.iter().copied());
            self.add_product(rows.clone(), &coefficients, &mut out.col_as_slice_mut(k)[..rows.len()]);
        }
    }

    /// [`Self::cross`] for each of the vectors and column of `out`.
    fn crosses(&self, rows: Range<usize>, vectors: &[&[f64]], out: &mut Mat<f64>) {
        vectors.iter().enumerate().for_each(|(k, vector)| self.cross(rows.clone(), vector, out.col_as_slice_mut(k)));
    }

    /// `out = Xᵀ·vectors` over all rows, into zeros.
    fn cross_many(&self, vectors: &Vectors<'_>, out: MatMut<'_, f64>);

    /// Each column's weighted sum, and weighted sum of squares. Dense columns are shown to the audit on the way.
    fn deviations(&self, rows: Range<usize>, weights: Option<&[f64]>, _reading: &mut Reading<'_>) -> Vec<[f64; 2]> {
        deviations_of_entries(self, rows, weights)
    }

    /// Fills the top of each pick's column of `tile`.
    fn write(&self, rows: Rows<'_>, tile: &mut Mat<f64>) {
        let mut entries = Vec::new();
        self.entries(rows.span(), &mut entries);
        for pick in self.picks() {
            tile.col_as_slice_mut(pick.slot())[..rows.len()].fill(-pick.centre * pick.factor);
        }
        for entry in entries {
            if let Some(position) = rows.position(entry.row as usize) {
                let pick = self.picks()[entry.column as usize];
                tile[(position, pick.slot())] = (entry.value - pick.centre) * pick.factor;
            }
        }
    }

    /// [`Self::write`], which also shows dense columns to the audit.
    fn write_and_read(&self, rows: Range<usize>, tile: &mut Mat<f64>, reading: &mut Reading<'_>) {
        let mut pieces = Vec::new();
        self.pieces(rows.clone(), &mut pieces);
        pieces.into_iter().for_each(|piece| reading.read(piece));
        self.write(Rows::Range(rows.start, rows.end), tile);
    }

    /// Appends the stretches of memory that hold just these rows of the picked columns, if they are dense.
    fn pieces<'s>(&'s self, _rows: Range<usize>, _out: &mut Vec<&'s [f64]>) {}

    fn coded(&self) -> Option<Coded<'_>> {
        None
    }

    /// For columns of which at most one has a value in each row.
    fn layers(&self) -> Option<LayerReader<'_>> {
        None
    }

    /// Appends the stored values of scattered columns, each column's in row order, with `column` its index in `picks`.
    /// Dense kinds have none, and so provide their own `deviations` and `write`.
    fn entries(&self, _rows: Range<usize>, _out: &mut Vec<Entry>) {}
}

/// The share of a product that comes from centring scattered columns: the same in every row.
pub(super) fn centring_term(picks: &[Pick], coefficients: &[f64]) -> f64 {
    -picks.iter().zip(coefficients).map(|(pick, coefficient)| pick.centre * coefficient).sum::<f64>()
}

pub(super) fn deviations_of_entries(
    group: &(impl Group + ?Sized),
    rows: Range<usize>,
    weights: Option<&[f64]>,
) -> Vec<[f64; 2]> {
    let mut entries = Vec::new();
    group.entries(rows.clone(), &mut entries);
    let weight_of = |row: usize| weights.map_or(1.0, |weights| weights[row - rows.start]);
    let mut sums = vec![([0.0; 2], 0.0, 0); group.picks().len()];
    for entry in entries {
        let (weight, column) = (weight_of(entry.row as usize), entry.column as usize);
        let deviation = entry.value - group.picks()[column].centre;
        let ([sum, squares], mass, count) = &mut sums[column];
        *sum += weight * deviation;
        *squares += weight * deviation * deviation;
        *mass += weight;
        *count += usize::from(weight > 0.0);
    }
    let total = weights.map_or(rows.len() as f64, kernels::sum);
    let positive = weights.map_or(rows.len(), |weights| weights.iter().filter(|&&weight| weight > 0.0).count());
    let with_zeros = |(([sum, squares], mass, count), pick): (([f64; 2], f64, usize), &Pick)| {
        // Counting, unlike subtracting masses, tells exactly when no zero has weight.
        let zeros = if count == positive { 0.0 } else { (total - mass).max(0.0) };
        [sum - zeros * pick.centre, squares + zeros * pick.centre * pick.centre]
    };
    sums.into_iter().zip(group.picks()).map(with_zeros).collect()
}
