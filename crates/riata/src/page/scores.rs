//! Held-out error, side by side.

use riata_core::{Family, Result, Score, Standing};

use super::Findings;
use super::blocks::{Block, Row};
use super::entries::{Entry, Role};
use crate::plot::draw::{Axis, BLUE, Figure, MUTED, Pen, RowLabel, brief};
use crate::plot::estimates::Estimate;
use crate::report::{Field, Grid, paragraph};
use crate::{Plot, printable};

fn word(standing: Standing) -> &'static str {
    match standing {
        Standing::Best => "best",
        Standing::Level => "level",
        Standing::Behind => "behind",
        Standing::ClearlyBehind => "clearly behind",
    }
}

pub(super) fn field(score: &Score) -> Field<'_> {
    Field::Map(vec![
        ("mean_loss", Field::Number(score.mean_loss)),
        ("se_loss", Field::Number(score.se_loss)),
        ("difference", Field::Number(score.difference)),
        ("se_difference", Field::Number(score.se_difference)),
        ("standing", Field::Text(word(score.standing))),
        ("fold_losses", Field::Numbers(&score.fold_losses)),
    ])
}

impl Findings {
    pub(super) fn score(&self, role: Role) -> Option<&Score> {
        self.contest.scores[role as usize].as_ref().ok()
    }

    pub(super) fn loss_name(&self) -> &'static str {
        if self.subject.family == Family::Gaussian { "squared error" } else { "deviance" }
    }

    fn scores_header(&self) -> [&str; 6] {
        ["method", self.loss_name(), "std. error", "above the best", "paired std. error", "standing"]
    }

    fn scores_rows(&self) -> Vec<Row> {
        let row = |Entry { role, .. }: &Entry| {
            let cells = self.score(*role).map_or(["", "", "", "", "failed"].map(String::from), |score| {
                let known = |value: f64| if value.is_nan() { String::new() } else { brief(value) };
                let gap = |value: f64| if score.standing == Standing::Best { String::new() } else { known(value) };
                let Score { mean_loss, se_loss, difference, se_difference, standing, .. } = *score;
                [known(mean_loss), known(se_loss), gap(difference), gap(se_difference), word(standing).into()]
            });
            let is_marked = self.contest.best == Some(*role as usize);
            Row { name: role.label(self.subject.family).into(), cells: cells.into(), is_marked }
        };
        self.entries.iter().map(row).collect()
    }

    /// Why a method has no score, or an infinite one.
    fn mishaps(&self) -> impl Iterator<Item = String> {
        self.entries.iter().zip(&self.contest.scores).filter_map(|(entry, score)| {
            let label = entry.role.label(self.subject.family);
            match score {
                Err(error) => {
                    Some(printable(&format!("{label} could not be scored, for in one of the folds {error}.")))
                }
                Ok(score) if score.mean_loss.is_infinite() => Some(format!(
                    "{label} has an infinite error: it was certain of an outcome in a held-out row, and wrong. That \
                     happens when training rows are separated, as by a rare level."
                )),
                Ok(_) => None,
            }
        })
    }

    pub(super) fn scores_text(&self) -> String {
        let mut grid = Grid::new("lrrrrl", self.scores_header());
        self.scores_rows().into_iter().for_each(|row| grid.push([row.name].into_iter().chain(row.cells)));
        Vec::from_iter([grid.to_string()].into_iter().chain(self.mishaps().map(|text| paragraph(&text)))).join("\n")
    }

    pub(super) fn scores(&self) -> Result<Vec<Block>> {
        let mut opening = format!(
            "Each method predicted the same {} folds of rows that it had not seen, and the table has its mean {} there: \
             less is better. Penalties were tuned inside each fold's training rows, so tuning flatters none of them.",
            self.contest.folds(),
            self.loss_name()
        );
        opening
            .extend(self.contest.family.theta().map(|theta| format!(" All deviances take theta = {}.", brief(theta))));
        let header = self.scores_header().map(String::from).into();
        let mut blocks = vec![Block::text(&opening), Block::Table { header, rows: self.scores_rows() }];
        blocks.extend(self.mishaps().map(|text| Block::warning(&text)));
        if self.contest.best.is_some() {
            blocks.push(Block::figure(|width| Ok(self.differences(width)))?);
        }
        blocks.push(Block::note(
            "Hard folds are hard for every method, so a difference is judged by its own paired standard error. Level is \
             within one of those, or within 0.5%; behind is within two. Folds share training rows, which makes these \
             errors a guide and no test.",
        ));
        Ok(blocks)
    }

    fn differences(&self, width: usize) -> Plot {
        // The model with no columns is often so far behind that the others would shrink to a point.
        let scored = Role::ALL[1..].iter().filter_map(|&role| Some((role, self.score(role)?)));
        let of_score = |(role, score): (Role, &Score)| {
            let ends = [-2.0, 2.0].map(|reach| score.difference + reach * score.se_difference);
            let label = RowLabel { name: role.label(self.subject.family).into(), value: brief(score.difference) };
            (label, Estimate { value: score.difference, ends })
        };
        let (labels, estimates): (Vec<_>, Vec<_>) = scored.map(of_score).unzip();
        let axis = Axis::about(estimates.iter().flat_map(|estimate| estimate.values()).chain([0.0]));
        let mut figure = Figure::new("Held-out error above the best", width);
        let panel = figure.rows(&labels, (axis, &format!("{}, ± 2 paired standard errors", self.loss_name())), 22.0);
        panel.upright(&mut figure, Pen::solid(MUTED, 1.0), 0.0);
        for (row, estimate) in estimates.into_iter().enumerate() {
            estimate.draw(&mut figure, &panel, BLUE, -(row as f64), false);
        }
        figure.finish()
    }
}
