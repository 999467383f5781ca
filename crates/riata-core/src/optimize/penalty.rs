//! The elastic-net penalty with bounds, coordinate by coordinate, and the optimality certificate.

use crate::design::Scaling;
use crate::error::ensure;
use crate::{Names, Result};

/// Settings with one value a column. A single value serves every column, and none gives the default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PerColumn {
    /// Multiplies each column's penalty: 0 leaves it free and infinity leaves it out. The default is 1.
    pub penalty_factor: Vec<f64>,
    /// The least each coefficient may be, in the data's units.
    pub lower: Vec<f64>,
    /// The most each coefficient may be, in the data's units.
    pub upper: Vec<f64>,
}

fn value_for(values: &[f64], column: usize, default: f64) -> f64 {
    values.get(column).or(values.first()).copied().unwrap_or(default)
}

impl PerColumn {
    pub(crate) fn factor(&self, column: usize) -> f64 {
        value_for(&self.penalty_factor, column, 1.0)
    }

    pub(crate) fn bounds(&self, column: usize) -> (f64, f64) {
        (value_for(&self.lower, column, f64::NEG_INFINITY), value_for(&self.upper, column, f64::INFINITY))
    }

    pub(crate) fn is_bounded(&self) -> bool {
        self.lower.iter().chain(&self.upper).any(|bound| bound.is_finite())
    }

    /// The loss that tolerances are shares of. That is the null model's, unless it fits so well that only rounding is
    /// left, as for a constant response. It is then the loss of a move to the bounds, and by one unit of a link.
    pub(crate) fn yardstick(&self, scaling: &Scaling, has_link: bool, null_loss: f64, curvature: f64) -> f64 {
        let rest = |column: usize| self.bounds(column).0.max(0.0).min(self.bounds(column).1) / scaling.factors[column];
        let columns = 0..if self.is_bounded() { scaling.columns() } else { 0 };
        let reach = f64::from(has_link) + columns.map(|column| rest(column).abs()).sum::<f64>();
        let moved = curvature * reach * reach;
        if null_loss <= 1e-13 * moved { moved } else { null_loss }
    }

    /// Whether some coefficient may be other than zero under any penalty.
    pub(crate) fn moves_unpenalised(&self) -> bool {
        self.is_bounded() || self.penalty_factor.contains(&0.0)
    }

    pub(crate) fn check(&self, names: &Names) -> Result<()> {
        let columns = names.len();
        let lists = [("penalty_factor", &self.penalty_factor), ("lower", &self.lower), ("upper", &self.upper)];
        for (what, length) in lists.map(|(what, values)| (what, values.len())) {
            ensure!(
                length <= 1 || length == columns,
                Model,
                "`{what}` has {length} values but there are {columns} columns; give one value, or one a column"
            );
        }
        let longest = lists.iter().map(|(_, values)| values.len()).max().unwrap_or(0);
        for column in 0..longest.min(columns) {
            let (factor, (lower, upper)) = (self.factor(column), self.bounds(column));
            let name = || names.get(column);
            ensure!(factor >= 0.0, Model, "`penalty_factor` is {factor} for `{}`; it must be zero or more", name());
            ensure!(
                lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY,
                Model,
                "no coefficient of `{}` lies between `lower` = {lower} and `upper` = {upper}; widen the bounds",
                name()
            );
        }
        Ok(())
    }
}

/// The two multipliers of the penalty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Strength {
    pub l1: f64,
    pub l2: f64,
}

impl Strength {
    pub const NONE: Self = Self { l1: 0.0, l2: 0.0 };
    /// Holds every penalised coefficient at rest.
    pub const INFINITE: Self = Self { l1: f64::INFINITY, l2: 0.0 };

    pub fn new(alpha: f64, l1_ratio: f64) -> Self {
        Self { l1: alpha * l1_ratio, l2: alpha * (1.0 - l1_ratio) }
    }

    /// With the L1 part multiplied by `share`, so that columns close to entering look as if they should.
    pub fn eased(self, share: f64) -> Self {
        Self { l1: self.l1 * share, ..self }
    }
}

/// `l1·|b| + l2·b²/2` on `[lower, upper]`, in the solvers' units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub l1: f64,
    pub l2: f64,
    pub lower: f64,
    pub upper: f64,
    /// Turns a breach into the share that tolerances apply to.
    pub unit: f64,
}

/// An interval on which a term is smooth.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub low: f64,
    pub high: f64,
}

impl Term {
    /// The allowed value nearest zero.
    pub fn rest(&self) -> f64 {
        self.clamp(0.0)
    }

    pub fn clamp(&self, value: f64) -> f64 {
        value.max(self.lower).min(self.upper)
    }

    /// Whether the term is smooth about `b`.
    pub fn is_free(&self, b: f64) -> bool {
        self.lower < b && b < self.upper && (b != 0.0 || self.l1 == 0.0)
    }

    /// Minus the steepest allowed slope of the objective at `b`; zero where `b` is optimal.
    #[inline]
    pub fn descent(&self, b: f64, gradient: f64) -> f64 {
        let smooth = gradient + self.l2 * b;
        let rightwards = smooth + if b >= 0.0 { self.l1 } else { -self.l1 };
        let leftwards = smooth + if b > 0.0 { self.l1 } else { -self.l1 };
        if rightwards < 0.0 && b < self.upper {
            -rightwards
        } else if leftwards > 0.0 && b > self.lower {
            -leftwards
        } else if smooth.is_nan() {
            f64::INFINITY
        } else {
            0.0
        }
    }

    /// The breach of optimality, as the share that tolerances apply to.
    #[inline]
    pub fn breach(&self, b: f64, gradient: f64) -> f64 {
        self.descent(b, gradient).abs() * self.unit
    }

    /// The piece that holds `b`, or that it enters by moving in `direction`.
    pub fn piece(&self, b: f64, direction: f64) -> Piece {
        if self.l1 == 0.0 {
            Piece { low: self.lower, high: self.upper }
        } else if b > 0.0 || (b == 0.0 && direction > 0.0) {
            Piece { low: self.lower.max(0.0), high: self.upper }
        } else {
            Piece { low: self.lower, high: self.upper.min(0.0) }
        }
    }

    /// The minimiser of the term plus `curvature·b²/2 − pull·b`.
    #[inline]
    pub fn minimiser(&self, pull: f64, curvature: f64) -> f64 {
        let excess = pull.abs() - self.l1;
        self.clamp(if excess > 0.0 { excess.copysign(pull) / (curvature + self.l2) } else { 0.0 })
    }

    /// The sum of the terms at `to` less that at `from`.
    pub fn total_change(terms: &[Self], from: &[f64], to: &[f64]) -> f64 {
        terms.iter().zip(from).zip(to).map(|((term, &from), &to)| term.change(from, to)).sum()
    }

    /// The term at `to` less the term at `from`.
    #[inline]
    pub fn change(&self, from: f64, to: f64) -> f64 {
        if from == to { 0.0 } else { self.l1 * (to.abs() - from.abs()) + 0.5 * self.l2 * (to - from) * (to + from) }
    }
}

/// Every column's term, and the scale of the certificate.
#[derive(Clone)]
pub(crate) struct Penalty {
    /// At strength one.
    multipliers: Vec<Strength>,
    /// Empty if no column has any, since wide data has little memory to spare for each column.
    bounds: Vec<(f64, f64)>,
    /// Turns a breach into the certificate that users see, in which columns are as `standardize` leaves them.
    reported: Vec<f64>,
    /// The unit of a column of length one, such as the intercept's.
    pub unit: f64,
}

impl Penalty {
    const UNBOUNDED: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

    /// `null_gradient` is that of the intercept-only model, and `noise` the size of its scores.
    pub fn new(settings: &PerColumn, scaling: &Scaling, null_gradient: &[f64], noise: f64) -> Self {
        // A gradient that is zero to rounding cannot serve as a yardstick.
        let floor = (1e-6 * noise).max(1e-290);
        let sizes = || null_gradient.iter().map(|gradient| gradient.abs().max(floor));
        let unit = sizes().fold(floor, f64::max).recip();
        let as_penalised = sizes().zip(&scaling.penalised).zip(&scaling.empty).filter(|(_, empty)| !**empty);
        let largest = as_penalised.map(|((size, scale), _)| size / scale).fold(f64::MIN_POSITIVE, f64::max);
        let reported = scaling.penalised.iter().map(|scale| (scale * largest).recip().min(f64::MAX)).collect();
        let is_held = |column: usize| scaling.empty[column] || settings.factor(column).is_infinite();
        let multipliers = |column: usize| {
            let (factor, scale) = (settings.factor(column), scaling.penalised[column]);
            if is_held(column) { Strength::NONE } else { Strength { l1: factor * scale, l2: factor * scale * scale } }
        };
        let bounds = |column: usize| {
            let (lower, upper) = settings.bounds(column);
            let (lower, upper) = (lower / scaling.factors[column], upper / scaling.factors[column]);
            let rest = lower.max(0.0).min(upper);
            if is_held(column) { (rest, rest) } else { (lower, upper) }
        };
        let columns = 0..scaling.columns();
        let is_bounded = settings.is_bounded() || columns.clone().any(is_held);
        let bounds = if is_bounded { columns.clone().map(bounds).collect() } else { Vec::new() };
        Self { multipliers: columns.map(multipliers).collect(), bounds, reported, unit }
    }

    /// With each column's own multipliers and no bounds, for columns of about length one. `empty` ones stay at zero.
    pub fn of_multipliers(multipliers: &[Strength], empty: &[bool], unit: f64) -> Self {
        let bounds = empty.iter().map(|&empty| if empty { (0.0, 0.0) } else { Self::UNBOUNDED }).collect();
        Self { multipliers: multipliers.to_vec(), bounds, reported: vec![unit; empty.len()], unit }
    }

    /// A column's L1 multiplier at this strength: no smaller gradient moves it from zero.
    #[inline]
    pub fn threshold(&self, column: usize, strength: Strength) -> f64 {
        let l1 = self.multipliers[column].l1;
        if l1 == 0.0 { 0.0 } else { l1 * strength.l1 }
    }

    #[inline]
    pub fn term(&self, column: usize, strength: Strength) -> Term {
        let (lower, upper) = self.bounds.get(column).copied().unwrap_or(Self::UNBOUNDED);
        let l2 = (self.multipliers[column].l2 * strength.l2).min(f64::MAX);
        Term { l1: self.threshold(column, strength), l2, lower, upper, unit: self.unit.max(self.reported[column]) }
    }

    pub fn terms(&self, columns: impl IntoIterator<Item = usize>, strength: Strength) -> Vec<Term> {
        columns.into_iter().map(|column| self.term(column, strength)).collect()
    }

    fn at_strength_one(&self) -> impl Iterator<Item = Term> {
        (0..self.multipliers.len()).map(|column| self.term(column, Strength { l1: 1.0, l2: 1.0 }))
    }

    /// Holds a coefficient at one value.
    pub fn pin(&mut self, column: usize, value: f64) {
        self.bounds.resize(self.multipliers.len(), Self::UNBOUNDED);
        self.bounds[column] = (value, value);
    }

    /// Every coefficient at rest.
    pub fn resting(&self) -> Vec<f64> {
        self.at_strength_one().map(|term| term.rest()).collect()
    }

    /// The columns that can move, with the multiplier of their ridge penalty.
    pub fn movable(&self) -> impl Iterator<Item = (usize, f64)> {
        let terms = self.at_strength_one().enumerate();
        terms.filter(|(_, term)| term.lower < term.upper).map(|(column, term)| (column, term.l2))
    }

    /// One column's share of the `optimality` that users see.
    #[inline]
    pub fn optimality(&self, column: usize, strength: Strength, b: f64, gradient: f64) -> f64 {
        self.term(column, strength).descent(b, gradient).abs() * self.reported[column]
    }

    /// The least L1 strength at which no penalised coefficient leaves `coef`, where the gradient is as given.
    pub fn least_holding(&self, coef: &[f64], gradient: &[f64]) -> f64 {
        let holding = |(column, term): (usize, Term)| {
            let pull = Term { l1: 0.0, l2: 0.0, ..term }.descent(coef[column], gradient[column]).abs();
            if term.l1 > 0.0 { pull / term.l1 } else { 0.0 }
        };
        // The margin keeps rounding from letting the first column in at the top of a path.
        self.at_strength_one().enumerate().map(holding).fold(0.0, f64::max) * (1.0 + 1e-13)
    }
}
