//! Variance inflation. With `R` the columns' correlations, a term `T` has the generalised VIF
//!
//! ```text
//! det(R[T, T]) · det(R⁻¹[T, T])
//! ```
//!
//! (Fox and Monette 1992), which for one column is `1/(1 − R²)` from its regression on the others.

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use super::spectrum::{self, ConditionIndex};
use crate::column_space::{Basis, ColumnSpace};
use crate::linalg::Triangle;
use crate::threads::{self, Watch};
use crate::{Dependency, Model, Names, Result, Term};

/// A column whose VIF is over this is explained.
const INFLATED: f64 = 5.0;
const MOST_EXPLAINING: usize = 5;
/// Columns explain a VIF once they alone give this share of it.
const EXPLAINED: f64 = 0.5;

/// How nearly the columns repeat each other, under the model's weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vif {
    /// The columns.
    pub names: Names,
    /// In the design's order.
    pub terms: Vec<TermVif>,
    /// Each column's own VIF.
    pub columns: Vec<f64>,
    /// Whether the columns were centred. A model with no intercept has uncentred VIFs: they are what inflates its
    /// variances.
    pub centred: bool,
    /// The largest singular value of the unit-length columns over the smallest; infinity with an exact dependency.
    pub condition_number: f64,
    /// Ascending, one for each independent column. They are left out beyond 2,000 such columns.
    pub condition_indices: Vec<ConditionIndex>,
    /// For each column with a finite VIF over 5, the largest first.
    pub explanations: Vec<Explanation>,
    /// How many columns add nothing to the others.
    pub redundant: usize,
    /// One for each of those columns. Where they have over 200,000 terms in all, later long ones are left out.
    pub dependencies: Vec<Dependency>,
    /// The redundant columns that are constant or, with no intercept, zero.
    pub constant: Vec<usize>,
}

/// The inflation of one term.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TermVif {
    /// As written in the formula.
    pub name: String,
    /// The VIF, generalised if there are several columns; infinity if one of them is in an exact dependency.
    pub vif: f64,
    /// How many columns it has.
    pub df: usize,
    /// `vif^(1/df)`, which thresholds apply to. Its root is the last column of R's `car::vif`.
    pub adjusted: f64,
    /// `1/vif`
    pub tolerance: f64,
}

/// The few columns that most of a column's VIF is owed to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// The inflated column.
    pub column: usize,
    /// Up to five others, by falling partial correlation with it, until they alone give half of its VIF.
    pub by: Vec<usize>,
    /// The R² of its regression on them.
    pub r2: f64,
}

impl Model {
    /// Which columns are redundant, or nearly. The response and the family play no part.
    pub fn vif(&self) -> Result<Vif> {
        self.answer_from_sums(30, |data, watch| {
            let (space, _) = ColumnSpace::of_model(data, &Vec::from_iter(0..data.columns()), None, watch)?;
            let (basis, columns, slots) = (&space.basis, space.inflation(), space.slots());
            let of_term = |term: &Term| {
                let (df, own) = (term.columns.len(), &columns[term.columns.clone()]);
                let log_vif = if own.contains(&f64::INFINITY) {
                    f64::INFINITY
                } else {
                    let slots: Vec<usize> = slots[term.columns.clone()].iter().flatten().copied().collect();
                    let roots = [basis.factor.lower().transpose(), basis.inverse_root.as_ref()];
                    roots.iter().map(|root| triangle(*root, &slots).factor().log_determinant()).sum::<f64>().max(0.0)
                };
                let [vif, adjusted] =
                    if let [vif] = own { [*vif; 2] } else { [1, df.max(1)].map(|root| (log_vif / root as f64).exp()) };
                TermVif { name: term.name.clone(), vif, df, adjusted, tolerance: vif.recip() }
            };
            let inverse = basis.inverse();
            watch.check()?;
            let condition_indices = spectrum::condition_indices(&space, &inverse)?;
            let largest = condition_indices.last().map_or(basis.condition.sqrt(), |last| last.index);
            Ok(Vif {
                names: data.design.names().clone(),
                terms: data.design.terms().iter().map(of_term).collect(),
                centred: data.settings.intercept,
                condition_number: if space.redundancy.count > 0 { f64::INFINITY } else { largest },
                condition_indices,
                explanations: explanations(basis, &inverse, &columns, watch)?,
                columns,
                redundant: space.redundancy.count,
                dependencies: space.redundancy.dependencies,
                constant: space.columns.constant,
            })
        })
    }
}

/// The triangle of some columns of `root`.
fn triangle(root: MatRef<'_, f64>, slots: &[usize]) -> Triangle {
    Triangle::of(Mat::from_fn(root.nrows(), slots.len(), |i, k| root[(i, slots[k])]))
}

fn explanations(basis: &Basis, inverse: &Mat<f64>, vifs: &[f64], watch: &Watch) -> Result<Vec<Explanation>> {
    let (rank, vif) = (basis.columns.len(), |slot: usize| vifs[basis.columns[slot]]);
    let mut inflated: Vec<usize> = (0..rank).filter(|&slot| vif(slot).is_finite() && vif(slot) > INFLATED).collect();
    inflated.sort_by(|&a, &b| vif(b).total_cmp(&vif(a)));
    let explain = |slot: usize| {
        watch.check()?;
        // Unlike plain correlations, partial ones see columns that explain another only through their difference.
        let strength = |other: usize| (inverse[(other, slot)].abs() / inverse[(other, other)].sqrt(), other);
        let mut others: Vec<(f64, usize)> = (0..rank).filter(|&other| other != slot).map(strength).collect();
        others.sort_by(|a, b| b.0.total_cmp(&a.0));
        let slots: Vec<usize> = others.iter().take(MOST_EXPLAINING).map(|other| other.1).chain([slot]).collect();
        let (lower, last) = (triangle(basis.factor.lower().transpose(), &slots).lower, slots.len() - 1);
        let unexplained = |count: usize| (count..=last).map(|k| lower[(last, k)].powi(2)).sum::<f64>();
        let count = (1..last).find(|&count| unexplained(count) * vif(slot) * EXPLAINED <= 1.0).unwrap_or(last);
        let by = slots[..count].iter().map(|&other| basis.columns[other]).collect();
        Ok(Explanation { column: basis.columns[slot], by, r2: (1.0 - unexplained(count)).max(0.0) })
    };
    threads::map(100 * rank * inflated.len(), inflated, explain).into_iter().collect()
}
