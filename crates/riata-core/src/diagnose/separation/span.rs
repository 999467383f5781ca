//! An orthonormal basis of some rows, which knows how much rounding it has magnified.
//!
//! It is built from the rows by Gram–Schmidt with pivoting. Their Gram matrix would lose half the digits, and a tie
//! could no longer be told from a narrow gap. Each row that enters is given a few random numbers of the size of its
//! rounding, and they go through the same eliminations as the row. Bounds would grow exponentially; these grow only
//! where the errors do.

use faer::{Mat, MatMut, MatRef};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::{kernels, linalg, threads};

/// A row of length one that a direction of length one moves by less than this is not moved.
pub(super) const TIE: f64 = 1e-11;
/// The error of a vector of length one, before any is magnified.
pub(super) const ROUNDING: f64 = 32.0 * f64::EPSILON;
/// A block of pivots ends where they fall under this share of its first.
const LEAST_PIVOT: f64 = 0.25;
const SIMULATIONS: usize = 8;

pub(super) fn length(vector: &[f64]) -> f64 {
    kernels::dot(vector, vector).sqrt()
}

/// Gives a vector the length `|to|`, and turns it if that is negative. Zero stays zero. Returns its former length.
pub(super) fn rescale(vector: &mut [f64], to: f64) -> f64 {
    let from = length(vector);
    if from > 0.0 {
        vector.iter_mut().for_each(|value| *value *= to / from);
    }
    from
}

/// Takes from `vector` its parts along the orthonormal vectors that lie end to end in `basis`, and returns them.
pub(super) fn orthogonalise(basis: &[f64], vector: &mut [f64]) -> Vec<f64> {
    let mut parts = vec![0.0; basis.len() / vector.len()];
    for _ in 0..2 {
        let before = length(vector);
        for (unit, total) in basis.chunks(vector.len()).zip(&mut parts) {
            let part = kernels::dot(unit, vector);
            kernels::add_scaled(vector, -part, unit);
            *total += part;
        }
        if length(vector) > 0.25 * before {
            break;
        }
    }
    parts
}

/// Simulated errors of a vector.
#[derive(Clone, Copy, Default)]
pub(super) struct Drift([f64; SIMULATIONS]);

impl Drift {
    /// The likely error, with the vector's own rounding.
    pub fn noise(&self) -> f64 {
        self.0.iter().fold(ROUNDING * ROUNDING, |sum, error| sum + error * error).sqrt()
    }

    fn add(&mut self, scale: f64, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(error, other)| *error += scale * other);
    }
}

#[derive(Clone)]
pub(super) struct Span {
    coordinates: usize,
    basis: Vec<f64>,
    /// One for each basis vector.
    errors: Vec<Drift>,
}

impl Span {
    pub fn new(coordinates: usize) -> Self {
        Self { coordinates, basis: Vec::new(), errors: Vec::new() }
    }

    pub fn rank(&self) -> usize {
        self.errors.len()
    }

    pub fn is_everything(&self) -> bool {
        self.rank() == self.coordinates
    }

    /// The basis vectors from the given one on, as columns, and their errors.
    pub fn since(&self, first: usize) -> (MatRef<'_, f64>, &[Drift]) {
        let basis = MatRef::from_column_major_slice(&self.basis, self.coordinates, self.rank());
        (basis.get(.., first..), &self.errors[first..])
    }

    /// Takes from vectors that lie `stride` apart their parts along the basis from `first` on, and adds the error
    /// that this brings to each one's drift.
    pub fn strip(&self, first: usize, vectors: &mut [f64], stride: usize, drifts: &mut [Drift]) {
        const PANEL: usize = 128;
        let (basis, errors) = self.since(first);
        if errors.is_empty() {
            return;
        }
        let work = vectors.len() * errors.len().div_ceil(8);
        threads::map(work, vectors.chunks_mut(PANEL * stride).zip(drifts.chunks_mut(PANEL)), |(vectors, drifts)| {
            let vectors = MatMut::from_column_major_slice_mut(vectors, stride, drifts.len());
            let vectors = vectors.get_mut(..self.coordinates, ..);
            let mut parts = Mat::zeros(errors.len(), drifts.len());
            linalg::add_product(parts.as_mut(), 1.0, basis.transpose(), vectors.as_ref());
            linalg::add_product(vectors, -1.0, basis, parts.as_ref());
            for (index, drift) in drifts.iter_mut().enumerate() {
                parts.col_as_slice(index).iter().zip(errors).for_each(|(part, error)| drift.add(-part, error));
            }
        });
    }

    /// Takes from one vector its part in the span.
    pub fn strip_one(&self, vector: &mut [f64]) {
        orthogonalise(&self.basis, vector);
    }

    /// Takes in the longest of `vectors`, which lie end to end and are already stripped, and others while what is left
    /// of them is nearly as long and more than their noise.
    pub fn extend(&mut self, mut vectors: Vec<f64>, mut drifts: Vec<Drift>) {
        let (size, first) = (self.coordinates, self.rank());
        self.strip(0, &mut vectors, size, &mut drifts);
        let mut least = 0.0;
        while !self.is_everything() {
            let lengths = vectors.chunks(size).map(length).enumerate();
            let usable = lengths.filter(|&(index, length)| length > (TIE + drifts[index].noise()).max(least));
            let Some((index, pivot)) = usable.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            least = f64::max(least, LEAST_PIVOT * pivot);
            let mut unit = vectors[index * size..][..size].to_vec();
            orthogonalise(&self.basis[first * size..], &mut unit);
            rescale(&mut unit, 1.0);
            let mut error = Drift::default();
            error.0.copy_from_slice(&normals(SIMULATIONS, self.rank() as u64));
            rescale(&mut error.0, ROUNDING / pivot);
            error.add(pivot.recip(), &drifts[index]);
            for (vector, drift) in vectors.chunks_mut(size).zip(&mut drifts) {
                let part = kernels::dot(&unit, vector);
                kernels::add_scaled(vector, -part, &unit);
                drift.add(-part, &error);
            }
            self.basis.extend(unit);
            self.errors.push(error);
        }
    }

    /// The error of each coordinate of a vector of length one at right angles to the span.
    pub fn coordinate_noise(&self) -> Vec<f64> {
        let mut drifts = vec![Drift::default(); self.coordinates];
        for (unit, error) in self.basis.chunks(self.coordinates).zip(&self.errors) {
            drifts.iter_mut().zip(unit).for_each(|(drift, part)| drift.add(*part, error));
        }
        drifts.iter().map(Drift::noise).collect()
    }

    /// A random vector at right angles to the span. It moves the rows outside the span, and no others.
    pub fn probe(&self, seed: u64) -> Vec<f64> {
        let mut probe = normals(self.coordinates, seed);
        self.strip_one(&mut probe);
        probe
    }

    /// A random vector whose product with a row is about the noise that [`Span::strip`] would give it.
    pub fn noise_probe(&self) -> Vec<f64> {
        let mut probe = vec![0.0; self.coordinates];
        for (unit, error) in self.basis.chunks(probe.len()).zip(&self.errors) {
            kernels::add_scaled(&mut probe, error.0.iter().sum(), unit);
        }
        probe
    }
}

pub(super) fn normals(count: usize, seed: u64) -> Vec<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count).map(|_| random.sample(StandardNormal)).collect()
}
