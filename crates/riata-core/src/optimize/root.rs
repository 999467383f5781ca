//! A proximal Newton step from a square root of the Hessian, which is taken from the rows and so keeps the directions
//! in which nearly equal columns differ. It is the active-set method of `active_set`, on a [`Tableau`].

use faer::Mat;

use super::newton::Point;
use super::penalty::{Piece, Term};
use super::step::Step;
use crate::column_space::{ColumnSpace, DEPENDENT};
use crate::design::Scaling;
use crate::linalg::{self, Tableau};
use crate::threads::Watch;
use crate::{Result, kernels};

/// A penalty that shrinks no direction by this share is raised to it. It then still chooses among equal fits.
const LEAST_SHRINKAGE: f64 = 1e-12;
/// The rows of a ridge under this share of the mean curvature may not tell dependent columns apart.
const LEAST_SHARING: f64 = 1e-19;
/// To reach that, a penalty may be raised until it shrinks some direction by this share.
const MOST_SHRINKAGE: f64 = 1e-7;
/// A slope under this share of the terms of its sum is rounding.
const LEVEL: f64 = 1e-10;

/// Vectors have a value for every column of the matrix, in the solvers' units.
pub(super) struct Root {
    /// `Rᵀ`, where `RᵀR` is the Hessian with the intercept eliminated.
    rows: Mat<f64>,
    /// The columns in which `R` is a triangle.
    independent: Vec<usize>,
    /// Under the rows' curvature.
    means: Vec<f64>,
    /// The rows' mean curvature.
    pub mass: f64,
    /// About the least curvature in any direction that has some.
    weakest: f64,
    has_intercept: bool,
}

impl Root {
    /// `space` is weighted by the curvature of rows whose own weights add up to `total`.
    pub fn new(space: &ColumnSpace<'_>, scaling: &Scaling, total: f64) -> Self {
        let (own, basis) = (&space.columns, &space.basis);
        let rows = space.root(|column| scaling.factors[column] / total.sqrt()).transpose().to_owned();
        let mean = |j: usize| {
            (own.scaling.centres[j] - scaling.centres[j] + own.shifts[j] / own.scaling.factors[j]) * scaling.factors[j]
        };
        let squares = linalg::squared_row_lengths(&rows);
        let curvatures = basis.columns.iter().zip(&basis.inflation).map(|(&j, inflation)| squares[j] / inflation);
        let mass = own.weight / total;
        Self {
            weakest: curvatures.fold(mass, f64::min),
            means: (0..scaling.columns()).map(|j| if own.intercept { mean(j) } else { 0.0 }).collect(),
            independent: basis.columns.clone(),
            has_intercept: own.intercept,
            rows,
            mass,
        }
    }

    /// The problem of the move from `coef`, where minus the gradient is `pulls`. Each ridge is a row of its own.
    pub fn tableau(&self, mut pulls: Vec<f64>, coef: &[f64], terms: &[Term]) -> Tableau {
        let (count, rank) = self.rows.shape();
        let ridged = Vec::from_iter((0..terms.len()).filter(|&j| terms[j].l2 > 0.0 && terms[j].lower < terms[j].upper));
        let mut rows = Mat::zeros(count + 1, rank + ridged.len());
        rows.get_mut(..count, ..rank).copy_from(&self.rows);
        for (row, &column) in self.independent.iter().enumerate() {
            rows[(count, row)] = pulls[column] / self.rows[(column, row)];
            kernels::add_scaled(&mut pulls, -rows[(count, row)], self.rows.col_as_slice(row));
        }
        for (row, &column) in (rank..).zip(&ridged) {
            rows[(column, row)] = terms[column].l2.sqrt();
            rows[(count, row)] = -terms[column].l2.sqrt() * coef[column];
        }
        let squares = linalg::squared_row_lengths(&self.rows);
        Tableau::new(rows, squares.into_iter().map(|square| DEPENDENT * DEPENDENT * square).collect())
    }

    /// The step to the minimum of the expansion about `point`, and its squared length under the Hessian, unless rounding
    /// hides it. That length is at most the first-order gain, and keeps its digits however far the coefficients go.
    pub fn step(&self, terms: &[Term], point: &Point, watch: &Watch) -> Result<Option<(Step, f64)>> {
        let mut terms = self.felt(terms, &point.coef);
        let mut found = self.minimum(&terms, point, watch)?;
        if found.is_none() && terms.iter().all(|term| term.l2 <= MOST_SHRINKAGE * self.weakest) {
            // A ridge on the edge of rounding can make the search cycle, and this one holds nothing back.
            terms.iter_mut().for_each(|term| term.l2 = 0.0);
            found = self.minimum(&terms, point, watch)?;
        }
        Ok(found.map(|coef| {
            let moves = Vec::from_iter(coef.iter().zip(&point.coef).map(|(to, from)| to - from));
            let level = if self.has_intercept { point.intercept_gradient / self.mass } else { 0.0 };
            let of_rows = (0..self.rows.ncols()).map(|row| kernels::dot(self.rows.col_as_slice(row), &moves).powi(2));
            let of_ridges = terms.iter().zip(&moves).map(|(term, change)| term.l2 * change * change);
            let gain = of_rows.chain(of_ridges).sum::<f64>() + self.mass * level * level;
            let intercept = point.intercept - level - kernels::dot(&self.means, &moves);
            (Step { intercept, coef, is_complete: true }, gain)
        }))
    }

    fn minimum(&self, terms: &[Term], point: &Point, watch: &Watch) -> Result<Option<Vec<f64>>> {
        let mut pulls = vec![0.0; terms.len()];
        kernels::add_scaled(&mut pulls, -1.0, &point.gradient);
        kernels::add_scaled(&mut pulls, point.intercept_gradient, &self.means);
        let mut search = Search {
            tableau: self.tableau(pulls, &point.coef, terms),
            pieces: terms.iter().zip(&point.coef).map(|(term, &b)| term.piece(b, 0.0)).collect(),
            terms: terms.iter().map(|term| Term { l2: 0.0, ..*term }).collect(),
            coef: point.coef.clone(),
        };
        // In this order the triangle is there already.
        let mut is_due: Vec<bool> = terms.iter().zip(&point.coef).map(|(term, &b)| term.is_free(b)).collect();
        for column in self.independent.iter().copied().chain(0..terms.len()) {
            if std::mem::take(&mut is_due[column]) {
                watch.check()?;
                search.tableau.admit(column);
            }
        }
        search.minimise(watch)
    }

    /// The terms, all raised alike if rounding would hide them.
    fn felt(&self, terms: &[Term], coef: &[f64]) -> Vec<Term> {
        let size = coef.iter().fold(f64::MIN_POSITIVE, |size, b| b.abs().max(size));
        let stiffest = terms.iter().map(|term| term.l2.max(term.l1 / size)).fold(0.0, f64::max);
        let least = (LEAST_SHARING * self.mass).max(LEAST_SHRINKAGE * self.weakest).min(MOST_SHRINKAGE * self.weakest);
        let raise = |value: f64| if 0.0 < stiffest && stiffest < least { value / stiffest * least } else { value };
        terms.iter().map(|term| Term { l1: raise(term.l1), l2: raise(term.l2), ..*term }).collect()
    }
}

/// The tableau's target is the residual at `coef`.
struct Search {
    tableau: Tableau,
    /// Without their ridges, which are in the tableau.
    terms: Vec<Term>,
    /// Where each member may move.
    pieces: Vec<Piece>,
    coef: Vec<f64>,
}

impl Search {
    fn minimise(mut self, watch: &Watch) -> Result<Option<Vec<f64>>> {
        let (mut refused, mut before) = (vec![false; self.coef.len()], self.coef.clone());
        for _ in 0..100 + 8 * self.coef.len() {
            watch.check()?;
            if self.descend().is_none() {
                break;
            }
            // A column whose entry moves nothing would be chosen for ever.
            if before != self.coef {
                refused.fill(false);
                before.clone_from(&self.coef);
            }
            let Some((column, descent)) = self.steepest(&refused) else { return Ok(Some(self.coef)) };
            refused[column] = true;
            self.pieces[column] = self.terms[column].piece(self.coef[column], descent);
            if !self.tableau.admit(column) {
                self.exchange(column, descent.signum());
            }
        }
        Ok(None)
    }

    /// Goes to the minimum over the members, releasing each that meets the end of its piece on the way.
    fn descend(&mut self) -> Option<()> {
        loop {
            let slope = |&j: &usize| if self.pieces[j].low >= 0.0 { self.terms[j].l1 } else { -self.terms[j].l1 };
            let mut settled: Vec<f64> = self.tableau.members().iter().map(slope).collect();
            self.tableau.forward(&mut settled);
            let mut excess = self.tableau.inside(self.tableau.target());
            kernels::add_scaled(&mut excess, -1.0, &settled);
            let mut direction = excess.clone();
            self.tableau.backward(&mut direction);
            let moves = Vec::from_iter(self.tableau.members().iter().copied().zip(direction));
            let (length, blocked) = self.advance(&moves, 1.0)?;
            self.tableau.aim_at(settled.iter().zip(excess).map(|(settled, excess)| settled + (1.0 - length) * excess));
            blocked.into_iter().rev().for_each(|position| self.tableau.release(position));
            if length == 1.0 {
                return Some(());
            }
        }
    }

    /// The column outside the members that most lowers the objective, and minus its slope.
    fn steepest(&self, refused: &[bool]) -> Option<(usize, f64)> {
        let ([inside, sizes], outside) = (self.tableau.products_inside(), self.tableau.products_outside());
        let mut is_open: Vec<bool> = refused.iter().map(|refused| !refused).collect();
        self.tableau.members().iter().for_each(|&column| is_open[column] = false);
        let descent = |j: usize| (j, self.terms[j].descent(self.coef[j], -inside[j] - outside[j]));
        let open = (0..is_open.len()).filter(|&j| is_open[j]).map(descent);
        open.filter(|&(j, descent)| descent.abs() > LEVEL * sizes[j]).max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
    }

    /// Moves a combination of the members in their place, which changes only the penalty, until something is blocked.
    fn exchange(&mut self, column: usize, sign: f64) {
        let mut multiples = self.tableau.inside(column);
        self.tableau.backward(&mut multiples);
        let of_members = self.tableau.members().iter().zip(&multiples).map(|(&j, multiple)| (j, -sign * multiple));
        let moves = Vec::from_iter(of_members.chain([(column, sign)]));
        let blocked = self.advance(&moves, f64::INFINITY).map_or_else(Vec::new, |(_, blocked)| blocked);
        blocked.iter().rev().filter(|&&at| at < multiples.len()).for_each(|&at| self.tableau.release(at));
        if !blocked.is_empty() && self.terms[column].is_free(self.coef[column]) {
            self.tableau.admit(column);
        }
    }

    /// Takes up to `most` of the moves, if that is finite. Returns how much, and the positions of those that are blocked.
    fn advance(&mut self, moves: &[(usize, f64)], most: f64) -> Option<(f64, Vec<usize>)> {
        let wall = |j: usize, change: f64| if change > 0.0 { self.pieces[j].high } else { self.pieces[j].low };
        let reach = |&(j, change): &(usize, f64)| {
            if change == 0.0 { f64::INFINITY } else { (wall(j, change) - self.coef[j]) / change }
        };
        let reaches: Vec<f64> = moves.iter().map(reach).collect();
        let length = reaches.iter().copied().fold(most, f64::min).max(0.0);
        if moves.iter().any(|(_, change)| !(length * change).is_finite()) {
            return None;
        }
        for (&(j, change), &reach) in moves.iter().zip(&reaches) {
            let moved = (self.coef[j] + length * change).clamp(self.pieces[j].low, self.pieces[j].high);
            self.coef[j] = if reach <= length { wall(j, change) } else { moved };
        }
        Some((length, (0..moves.len()).filter(|&position| reaches[position] <= length).collect()))
    }
}
