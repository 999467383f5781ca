//! Cross-validation of the penalty's strength and mix.

use std::sync::Arc;

use riata_core::{Conventions, Curve, CvSettings, Loss, Result};
use serde::{Deserialize, Serialize};

use crate::report::{self, Answer, Field, Grid, Portable, Warning};
use crate::{Fit, Folds, Labelling, Model, PerColumn, Word};

/// The options of [`Model::cv`]. The default is the lasso with ten folds.
#[derive(Clone, Debug)]
pub struct CvOptions {
    /// The mixes to search: 0 is ridge and 1 is the lasso.
    pub l1_ratios: Vec<f64>,
    /// The strengths to search; by default a grid for each mix.
    pub alphas: Option<Vec<f64>>,
    /// How rows are held out.
    pub folds: Folds,
    /// Rows that must share a fold. It goes with [`Folds::Count`].
    pub groups: Option<Labelling>,
    /// What is minimised.
    pub loss: Loss,
    /// Seeds the shuffle.
    pub seed: u64,
    /// Penalty factors and bounds.
    pub per_column: PerColumn,
}

impl Default for CvOptions {
    fn default() -> Self {
        let (alphas, groups, loss, per_column) = Default::default();
        Self { l1_ratios: vec![1.0], alphas, folds: Folds::Count(10), groups, loss, seed: 0, per_column }
    }
}

/// The outcome of cross-validation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cv {
    curves: Vec<Curve>,
    winner: usize,
    best: Fit,
    one_se: Fit,
    loss: Loss,
    folds: Option<usize>,
}

impl Model {
    /// Chooses the penalty by cross-validation. Columns are standardised anew inside each fold.
    pub fn cv(&self, options: &CvOptions) -> Result<Cv> {
        self.cv_with(options, Conventions::default())
    }

    /// Each row's prediction by a Gaussian ridge fit to all the others: the rows in use for each alpha in turn, from
    /// the largest down.
    pub fn left_out_by_ridge(&self, alphas: &[f64]) -> Result<Vec<f64>> {
        self.coded(true)?.core.left_out_by_ridge(alphas)
    }

    /// [`Model::cv`] in another program's way.
    pub fn cv_with(&self, options: &CvOptions, conventions: Conventions) -> Result<Cv> {
        let coded = self.apart_from(&options.folds, options.groups.as_ref())?.coded(true)?;
        let settings = CvSettings {
            l1_ratios: options.l1_ratios.clone(),
            alphas: options.alphas.clone(),
            folds: self.align_folds(&options.folds, options.groups.as_ref())?,
            loss: options.loss,
            seed: options.seed,
            per_column: options.per_column.resolve(coded.core.design())?,
            conventions,
        };
        let riata_core::Cv { curves, winner, best, one_se, loss, folds, .. } = coded.core.cv(&settings)?;
        let [best, one_se] = [best, one_se].map(|fit| Fit::new(fit, &coded.origin));
        Ok(Cv { curves, winner, best, one_se, loss, folds })
    }
}

impl Cv {
    /// The held-out loss along the path of the winning mix.
    pub fn curve(&self) -> &Curve {
        &self.curves[self.winner]
    }

    /// The same for every mix, in the order given.
    pub fn curves(&self) -> &[Curve] {
        &self.curves
    }

    /// The fit on all rows at the alpha with the least loss.
    pub fn best(&self) -> &Fit {
        &self.best
    }

    /// The fit on all rows at the largest alpha whose loss is within one standard error of the least.
    pub fn one_se(&self) -> &Fit {
        &self.one_se
    }

    pub(crate) fn loss_heading(&self) -> String {
        format!("held-out {}", if self.loss == Loss::Auc { "1 - auc" } else { self.loss.word() })
    }

    fn choices(&self) -> String {
        let (curve, loss) = (self.curve(), self.loss_heading());
        let mut grid = Grid::new("lrrrrr", ["", "alpha", &loss, "std. error", "nonzero", "explained"]);
        for (label, index, fit) in [("best", curve.index_min, &self.best), ("one_se", curve.index_1se, &self.one_se)] {
            let [alpha, mean, error] = point(curve, index);
            let nonzero = fit.coef.iter().filter(|&&coef| coef != 0.0).count();
            grid.push([label.into(), alpha, mean, error, nonzero.to_string(), fit.explained()]);
        }
        let mut text = format!("{grid}\none_se is the strongest penalty within one standard error of the best.");
        if curve.alphas.len() > 1 && curve.index_min + 1 == curve.alphas.len() {
            text += "\nThe best alpha is the smallest one tried, so a weaker penalty may do better.";
        }
        text
    }

    fn mixes(&self) -> String {
        let loss = self.loss_heading();
        let mut grid = Grid::new("rrrrl", ["l1_ratio", "best alpha", &loss, "std. error", ""]);
        for (position, curve) in self.curves.iter().enumerate() {
            let [alpha, mean, error] = point(curve, curve.index_min);
            let mark = if position == self.winner { "chosen" } else { "" };
            grid.push([curve.l1_ratio.to_string(), alpha, mean, error, mark.into()]);
        }
        grid.to_string()
    }
}

fn point(curve: &Curve, index: usize) -> [String; 3] {
    [&curve.alphas, &curve.mean_loss, &curve.se_loss].map(|values| report::number(values[index]))
}

fn curve_fields(curve: &Curve) -> Vec<(&'static str, Field<'_>)> {
    let folds = curve.fold_losses.first().map_or(0, Vec::len);
    vec![
        ("l1_ratio", Field::Number(curve.l1_ratio)),
        ("alphas", Field::Numbers(&curve.alphas)),
        ("mean_loss", Field::Numbers(&curve.mean_loss)),
        ("se_loss", Field::Numbers(&curve.se_loss)),
        ("fold_losses", Field::lazy_matrix([curve.alphas.len(), folds], || Ok(curve.fold_losses.concat()))),
        ("alpha_min", Field::Number(curve.alpha_min())),
        ("alpha_1se", Field::Number(curve.alpha_1se())),
        ("approximate", Field::Flag(curve.approximate)),
    ]
}

impl Answer for Cv {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = report::origin_fields(self.best.origin(), self.best.family);
        fields.push(("loss", Field::Text(self.loss.word())));
        fields.push(("folds", self.folds.map_or(Field::Text("loo"), Field::Count)));
        fields.extend(curve_fields(self.curve()));
        fields.extend([
            ("best", Field::Answer(Arc::new(self.best.clone()))),
            ("one_se", Field::Answer(Arc::new(self.one_se.clone()))),
            ("curves", Field::List(self.curves.iter().map(|curve| Field::Map(curve_fields(curve))).collect())),
        ]);
        fields
    }

    fn warnings(&self) -> Vec<Warning> {
        self.best.warnings()
    }

    fn summary(&self, rows: usize) -> String {
        let method = match self.folds {
            Some(folds) => format!("{folds}-fold"),
            None if self.curves.iter().any(|curve| curve.approximate) => "approximate leave-one-out".into(),
            None => "exact leave-one-out".into(),
        };
        let (best, penalty) = (&self.best, report::penalty_name(self.curve().l1_ratio));
        let title = format!("{penalty}, tuned by {method} cross-validation");
        let mut parts = vec![best.subject().heading(&title)];
        parts.extend((self.curves.len() > 1).then(|| self.mixes()));
        parts.extend([self.choices(), report::coefficients(&[("best", best), ("one_se", &self.one_se)], rows)]);
        parts.extend(self.warnings().iter().map(Warning::paragraph));
        parts.join("\n\n")
    }
}

impl Portable for Cv {
    const KIND: &str = "cross-validation";
}
