//! An orthonormal basis of some rows, which knows how much rounding it has magnified.
//!
//! It is built from the rows by Gram–Schmidt with pivoting. Their Gram matrix would lose half the digits, and a tie
//! could no longer be told from a narrow gap.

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

#[derive(Clone)]
pub(super) struct Span {
    coordinates: usize,
    basis: Vec<f64>,
    /// The error of each basis vector: the rounding of a row over the length that was left of it.
    errors: Vec<f64>,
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
    pub fn since(&self, first: usize) -> (MatRef<'_, f64>, &[f64]) {
        let basis = MatRef::from_column_major_slice(&self.basis, self.coordinates, self.rank());
        (basis.get(.., first..), &self.errors[first..])
    }

    /// Takes from vectors that lie `stride` apart their parts along the basis from `first` on, and adds the error
    /// that this brings to each one's `noise`.
    pub fn strip(&self, first: usize, vectors: &mut [f64], stride: usize, noise: &mut [f64]) {
        const PANEL: usize = 128;
        let (basis, errors) = self.since(first);
        if errors.is_empty() {
            return;
        }
        let work = vectors.len() * errors.len().div_ceil(8);
        threads::map(work, vectors.chunks_mut(PANEL * stride).zip(noise.chunks_mut(PANEL)), |(vectors, noise)| {
            let vectors = MatMut::from_column_major_slice_mut(vectors, stride, noise.len());
            let vectors = vectors.get_mut(..self.coordinates, ..);
            let mut parts = Mat::zeros(errors.len(), noise.len());
            linalg::add_product(parts.as_mut(), 1.0, basis.transpose(), vectors.as_ref());
            linalg::add_product(vectors, -1.0, basis, parts.as_ref());
            for (index, noise) in noise.iter_mut().enumerate() {
                kernels::multiply(parts.col_as_slice_mut(index), errors);
                *noise = noise.hypot(length(parts.col_as_slice(index)));
            }
        });
    }

    /// Takes from one vector its part in the span.
    pub fn strip_one(&self, vector: &mut [f64]) {
        orthogonalise(&self.basis, vector);
    }

    /// Takes in the longest of `vectors`, which lie end to end and are already stripped, and others while what is left
    /// of them is nearly as long and more than their `noise`.
    pub fn extend(&mut self, mut vectors: Vec<f64>, noise: &[f64]) {
        let (size, first) = (self.coordinates, self.rank());
        self.strip(0, &mut vectors, size, &mut noise.to_vec());
        let mut least = 0.0;
        while !self.is_everything() {
            let lengths = vectors.chunks(size).map(length).enumerate();
            let usable = lengths.filter(|&(index, length)| length > (TIE + noise[index]).max(least));
            let Some((index, pivot)) = usable.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            least = f64::max(least, LEAST_PIVOT * pivot);
            let mut unit = vectors[index * size..][..size].to_vec();
            orthogonalise(&self.basis[first * size..], &mut unit);
            rescale(&mut unit, 1.0);
            for vector in vectors.chunks_mut(size) {
                kernels::add_scaled(vector, -kernels::dot(&unit, vector), &unit);
            }
            self.basis.extend(unit);
            self.errors.push(ROUNDING / pivot);
        }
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
        for ((unit, error), normal) in self.basis.chunks(probe.len()).zip(&self.errors).zip(normals(self.rank(), 0)) {
            kernels::add_scaled(&mut probe, error.copysign(normal), unit);
        }
        probe
    }
}

pub(super) fn normals(count: usize, seed: u64) -> Vec<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count).map(|_| random.sample(StandardNormal)).collect()
}
