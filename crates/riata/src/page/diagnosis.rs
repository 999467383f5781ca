//! The rows, collinearity and separation, in plain words.

use riata_core::{Explanation, Family, Result, SeparationKind};

use super::Findings;
use super::blocks::Block;
use crate::plot::draw::brief;
use crate::report::{Dependencies, count, foremost, some_of};
use crate::verbs::INFLATED;
use crate::wording::{list, quote};
use crate::{PerRow, PlotKind, PlotOptions, Plots, Separation, Vif, printable};

const MOST_NAMED: usize = 5;
/// Past this share of the rows, those left out may have changed the answer.
const MANY_DROPPED: f64 = 0.1;

impl Findings {
    pub(super) fn rows(&self) -> Vec<Block> {
        let (origin, family, used) = (&self.subject.origin, self.subject.family, self.model.rows());
        let dropped = origin.dropped_rows();
        let (all, columns) = (used + dropped.rows + dropped.zero_weight, count(self.subject.columns, "column"));
        let rows =
            if used == all { format!("All {} are", count(all, "row")) } else { format!("{used} of {all} rows are") };
        let mut text = format!("{rows} used, with {columns}. The family is {}", family.name().replace('_', " "));
        text.extend((family != Family::Gaussian).then(|| format!(", with the {} link", family.link_name())));
        text.extend(origin.event().map(|event| format!(", and the event is {}", quote(event))));
        let roles = self.model.roles();
        for (role, given) in
            [("Weights", &roles.weights), ("Frequencies", &roles.frequency), ("Offsets", &roles.offset)]
        {
            text.extend(given.as_ref().map(|given| match given {
                PerRow::Column(name) => format!(". {role} come from {}", quote(name)),
                PerRow::Values(_) => format!(". {role} were given"),
            }));
        }
        let mut blocks = vec![Block::text(&(text + "."))];
        if dropped.rows > 0 {
            let by_column = dropped.by_column.iter().map(|(name, rows)| format!("{} lacks {rows}", quote(name)));
            let text =
                format!("Left out for missing values: {} ({}).", count(dropped.rows, "row"), some_of(by_column, 10));
            let risk = "If these rows differ from the rest, every figure below is biased.";
            let is_many = dropped.rows as f64 > MANY_DROPPED * all as f64;
            blocks.push(if is_many { Block::warning(&format!("{text} {risk}")) } else { Block::text(&text) });
        }
        let weightless = format!("Left out for a weight of zero: {}.", count(dropped.zero_weight, "row"));
        blocks.extend((dropped.zero_weight > 0).then(|| Block::text(&weightless)));
        blocks
    }

    fn is_wide(&self) -> bool {
        self.subject.columns as f64 >= self.model.observations().min(self.subject.rows)
    }

    /// Whether some coefficients are undetermined, or far less sure than they need be.
    pub(super) fn is_collinear(&self) -> bool {
        self.is_wide() || self.vif.as_ref().is_ok_and(|vif| vif.terms.iter().any(|term| term.adjusted > INFLATED))
    }

    pub(super) fn collinearity_verdict(&self) -> String {
        let vif = match &self.vif {
            _ if self.is_wide() => {
                let (columns, rows) = (count(self.subject.columns, "column"), count(self.model.rows(), "row"));
                return format!("With {columns} and only {rows}, the data alone cannot tell the columns apart.");
            }
            Err(error) => return format!("Collinearity could not be checked: {error}."),
            Ok(vif) => vif,
        };
        let inflated = vif.terms.iter().filter(|term| term.adjusted > INFLATED).count();
        let worst = foremost(vif.terms.len(), inflated, |term| vif.terms[term].adjusted);
        let names = some_of(worst.iter().map(|&term| quote(&vif.terms[term].name)), MOST_NAMED);
        match (vif.redundant, inflated) {
            (0, 0) => "No column nearly repeats the others.".into(),
            (0, _) => format!("The columns are collinear: others nearly repeat {names}."),
            (1, _) => "The columns are exactly collinear: one adds nothing to the others.".into(),
            (redundant, _) => format!("The columns are exactly collinear: {redundant} add nothing to the others."),
        }
    }

    pub(super) fn collinearity(&self) -> Result<Vec<Block>> {
        let mut blocks = vec![Block::text(&self.collinearity_verdict())];
        let Some(vif) = self.vif.as_ref().ok().filter(|vif| !vif.terms.is_empty()) else { return Ok(blocks) };
        let exact = Dependencies { names: &vif.names, listed: &vif.dependencies, redundant: vif.redundant };
        let lines = Vec::from_iter(exact.telling(self.subject.rows).map(|equation| printable(&equation)));
        blocks.extend((!lines.is_empty()).then_some(Block::Equations { lines }));
        if vif.redundant > 0 {
            blocks.push(Block::text(
                "Many sets of coefficients then fit equally well, and a fit with no penalty picks one of them by \
                 convention. A penalty or a prior settles the choice; so does dropping columns.",
            ));
        }
        blocks.extend(inflation(vif).map(|text| Block::text(&text)));
        let figure =
            |kind| Block::figure(|width| vif.plot(&PlotOptions { kind: Some(kind), width, ..Default::default() }));
        if !self.is_wide() {
            blocks.push(figure(PlotKind::Vif)?);
            blocks.push(Block::note(&format!(
                "A variance inflation factor (VIF) says how many times larger a coefficient's variance is than if its \
                 column were unrelated to the others. Over {INFLATED} is commonly taken as trouble. It harms what \
                 single coefficients mean far more than it harms predictions."
            )));
        }
        if vif.names.len() > 1 {
            blocks.push(figure(PlotKind::Correlations)?);
        }
        Ok(blocks)
    }

    /// The separation, if there is any.
    pub(super) fn separated(&self) -> Option<&Separation> {
        self.separation.as_ref()?.as_ref().ok().filter(|found| found.kind != SeparationKind::None)
    }

    pub(super) fn separation_verdict(&self) -> Option<String> {
        let outcome = if let Family::Binomial(_) = self.subject.family { "the outcome" } else { "a count of zero" };
        Some(match (self.separation.as_ref()?, self.separated()) {
            (Err(error), _) => format!("Separation could not be checked: {error}."),
            (Ok(_), None) => "There is no separation, so every maximum-likelihood estimate is finite.".into(),
            (Ok(_), Some(found)) => format!(
                "There is {} separation: the columns predict {outcome} perfectly in {} of {} rows, so some \
                 maximum-likelihood estimates are infinite.",
                found.kind.name(),
                found.separated_rows,
                found.rows
            ),
        })
    }

    pub(super) fn separation(&self) -> Vec<Block> {
        let mut blocks = Vec::from_iter(self.separation_verdict().map(|text| Block::text(&text)));
        let Some(found) = self.separated() else { return blocks };
        let limit = |(name, sign): &(String, i8)| {
            format!("{} ({})", quote(name), ["to −∞", "either way", "to +∞"][(sign.signum() + 1) as usize])
        };
        let mut text = format!("These run away: {}. ", some_of(found.infinite.iter().map(limit), MOST_NAMED));
        text.extend((!found.solitary.is_empty()).then(|| format!("Enough on its own: {}. ", list(&found.solitary))));
        text += "The data say that such an effect is large, but not how large. A penalty or a prior keeps it finite, and \
                 its size then depends on that choice. Check first that no such column is a consequence of the outcome.";
        blocks.push(Block::text(&text));
        blocks
    }
}

/// What the worst finite VIFs are owed to, and what they cost.
fn inflation(vif: &Vif) -> Option<String> {
    let is_inflated = vif.is_of_inflated_term();
    let sentence = |Explanation { column, by, r2 }: &Explanation| {
        format!(
            "{} is {:.1}% explained by {}, and its standard error is {} times what it would be alone.",
            quote(&vif.names.get(*column)),
            (1000.0 * r2).floor() / 10.0,
            list(&Vec::from_iter(by.iter().map(|&other| vif.names.get(other)))),
            brief(vif.columns[*column].sqrt())
        )
    };
    let worst = vif.explanations.iter().filter(|each| is_inflated[each.column]).take(3);
    Some(Vec::from_iter(worst.map(sentence)).join(" ")).filter(|text| !text.is_empty())
}
