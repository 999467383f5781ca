//! The few constraints that are held in memory, less their parts along the rows known to overlap.

use super::projection::Generators;
use super::rows::SignedRows;
use super::span::{Drift, ROUNDING, Span, TIE, length, normals, rescale};
use crate::error::ensure;
use crate::memory::require_memory;
use crate::threads::Watch;
use crate::{Result, kernels};

/// Two gigabytes.
const MOST_VALUES: usize = 1 << 28;
/// Rows offered to the span at a time.
const PIVOT_BLOCK: usize = 64;
/// A row must stand out this many times further than any that passed for a tie, or it is the tail of the same noise.
const CLEARANCE: f64 = 100.0;

#[derive(Clone, Copy)]
pub(super) struct Member {
    /// `None` for a restriction on a coefficient's sign.
    pub row: Option<u32>,
    /// Whether no separating direction moves it, so that it belongs in the span.
    pub tied: bool,
    /// Of what lies outside the span.
    length: f64,
    drift: Drift,
}

/// A member's vector ends with one more value: 1 for a row, which should move, and 0 for a restriction, which need not.
#[derive(Clone)]
pub(super) struct Pool {
    pub span: Span,
    pub members: Vec<Member>,
    pub generators: Generators,
    /// The most that lay outside the span of any row taken to be in it.
    blur: f64,
}

impl Pool {
    /// `restrictions` are coordinates, each with the only sign that it may take.
    pub fn new(coordinates: usize, restrictions: &[(usize, f64)]) -> Result<Self> {
        check_size(restrictions.len(), coordinates)?;
        let mut generators = Generators::new(coordinates + 1);
        for &(slot, sign) in restrictions {
            generators.vectors.extend((0..=coordinates).map(|place| if place == slot { sign } else { 0.0 }));
            generators.noise.push(ROUNDING);
        }
        let members = vec![Member { row: None, tied: false, length: 1.0, drift: Drift::default() }; restrictions.len()];
        Ok(Self { span: Span::new(coordinates), members, generators, blur: 0.0 })
    }

    pub fn has_rows(&self) -> bool {
        self.members.iter().any(|member| member.row.is_some())
    }

    fn vector(&self, index: usize) -> &[f64] {
        &self.generators.get(index)[..self.generators.dimension - 1]
    }

    /// Adds rows, ascending, after the present members.
    pub fn admit(&mut self, rows: &SignedRows<'_>, admitted: &[u32]) -> Result<()> {
        let (stride, first) = (self.generators.dimension, self.members.len());
        check_size(first + admitted.len() + self.span.rank(), rows.coordinates)?;
        let mut vectors = rows.gather(admitted, stride);
        vectors.chunks_mut(stride).for_each(|vector| vector[stride - 1] = 1.0);
        self.generators.vectors.append(&mut vectors);
        self.generators.noise.resize(first + admitted.len(), ROUNDING);
        let member = |&row: &u32| Member {
            row: Some(row),
            tied: rows.sides[row as usize] == Some(0),
            length: 1.0,
            drift: Drift::default(),
        };
        self.members.extend(admitted.iter().map(member));
        self.strip(first, 0);
        Ok(())
    }

    fn strip(&mut self, first_member: usize, first_in_span: usize) {
        let Generators { dimension, vectors, noise, .. } = &mut self.generators;
        let vectors = &mut vectors[first_member * *dimension..];
        let members = &mut self.members[first_member..];
        let mut drifts: Vec<Drift> = members.iter().map(|member| member.drift).collect();
        self.span.strip(first_in_span, vectors, *dimension, &mut drifts);
        for (index, (member, drift)) in members.iter_mut().zip(drifts).enumerate() {
            member.length = length(&vectors[index * *dimension..][..*dimension - 1]);
            (member.drift, noise[first_member + index]) = (drift, drift.noise());
        }
    }

    /// Ties members that point in opposite ways, as the two outcomes of a factor's level do. One sort finds them all,
    /// where projections would find a pair at a time.
    pub fn tie_opposites(&mut self) {
        let probe = normals(self.generators.dimension - 1, 1);
        let key = |index: usize| (kernels::dot(self.vector(index), &probe) / self.members[index].length, index);
        let mut keys: Vec<(f64, usize)> = (0..self.members.len()).map(key).collect();
        keys.sort_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
        for pair in keys.windows(2).filter(|pair| (pair[0].0 + pair[1].0).abs() < 1e-9 && pair[0].0 * pair[1].0 < 0.0) {
            let (first, second) = (pair[0].1, pair[1].1);
            let mut sum = self.vector(first).to_vec();
            rescale(&mut sum, 1.0);
            kernels::add_scaled(&mut sum, self.members[second].length.recip(), self.vector(second));
            if length(&sum) <= TIE {
                (self.members[first].tied, self.members[second].tied) = (true, true);
            }
        }
    }

    /// Takes the tied members into the span, and lets go of all members that then lie in it. Returns their rows.
    pub fn absorb(&mut self, watch: &Watch) -> Result<Vec<u32>> {
        let mut absorbed = Vec::new();
        loop {
            watch.check()?;
            self.release(&mut absorbed);
            self.members.iter_mut().for_each(|member| member.tied |= member.length <= CLEARANCE * self.blur);
            let mut tied: Vec<usize> = (0..self.members.len()).filter(|&index| self.members[index].tied).collect();
            tied.sort_by(|&a, &b| self.members[b].length.total_cmp(&self.members[a].length));
            tied.truncate(PIVOT_BLOCK);
            let Some(&longest) = tied.first() else { return Ok(absorbed) };
            let drifts = tied.iter().map(|&index| self.members[index].drift).collect();
            let rank = self.span.rank();
            self.span.extend(tied.iter().flat_map(|&index| self.vector(index)).copied().collect(), drifts);
            self.strip(0, rank);
            if self.span.rank() == rank {
                // It was on the edge of a tie, and a second look put it inside.
                self.members[longest].length = 0.0;
            }
        }
    }

    fn release(&mut self, absorbed: &mut Vec<u32>) {
        let Generators { dimension, vectors, noise, .. } = &mut self.generators;
        let mut kept = 0;
        for index in 0..self.members.len() {
            let member = self.members[index];
            if member.length <= TIE + noise[index] || self.span.is_everything() {
                absorbed.extend(member.row);
                self.blur = self.blur.max(member.length - noise[index]);
                continue;
            }
            if kept < index {
                vectors.copy_within(index * *dimension..(index + 1) * *dimension, kept * *dimension);
                (self.members[kept], noise[kept]) = (member, noise[index]);
            }
            kept += 1;
        }
        self.members.truncate(kept);
        noise.truncate(kept);
        vectors.truncate(kept * *dimension);
    }
}

fn check_size(vectors: usize, coordinates: usize) -> Result<()> {
    ensure!(
        vectors.saturating_mul(coordinates) <= MOST_VALUES,
        Model,
        "deciding separation among {coordinates} coefficients needs over 2 GB; use fewer columns, or penalise them"
    );
    let job = format_args!("deciding separation among {coordinates} coefficients");
    require_memory([vectors, coordinates], job, "use fewer columns, or penalise them")
}
