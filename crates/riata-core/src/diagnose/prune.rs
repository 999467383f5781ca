//! Drops the term with the largest VIF, recomputes, and repeats.

use serde::{Deserialize, Serialize};

use super::shrinking::Shrinking;
use crate::column_space::ColumnSpace;
use crate::error::ensure;
use crate::model::Data;
use crate::{Design, Error, Model, Result, Term};

/// VIFs within this share of each other are tied.
const TIED: f64 = 1e-9;
/// The table of steps grows with the square of the number of columns.
const MOST_COLUMNS: usize = 10_000;

/// The settings of [`Model::prune`].
#[derive(Clone, Debug)]
pub struct PruneSettings {
    /// The largest `GVIF^(1/df)` that may stay. With infinity, only exact dependencies are removed.
    pub threshold: f64,
    /// The terms never to drop, each by its own name or by that of one of its columns.
    pub keep: Vec<String>,
}

impl Default for PruneSettings {
    fn default() -> Self {
        Self { threshold: 5.0, keep: Vec::new() }
    }
}

/// The VIFs at one stage of pruning.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PruneStep {
    /// `GVIF^(1/df)` of each of [`Pruned::terms`]; NaN for those already dropped.
    pub values: Vec<f64>,
    /// The place of the term that was dropped next. The last step has none.
    pub dropped: Option<usize>,
}

/// What pruning did, and what it left.
#[derive(Clone, Debug)]
pub struct Pruned {
    /// Every term of the original model.
    pub terms: Vec<String>,
    /// The terms that remain, in their order. One that is protected, or within a remaining interaction, may still be
    /// over the threshold.
    pub kept: Vec<String>,
    /// Their columns in the original design, ascending.
    pub kept_indices: Vec<usize>,
    /// The other terms, in the order in which they were dropped.
    pub dropped: Vec<String>,
    /// One before each drop, and one at the end.
    pub steps: Vec<PruneStep>,
    /// The same rows, response and settings, with the kept terms alone.
    pub model: Model,
}

impl Model {
    /// Drops terms one at a time, the worst first, until none that may be dropped is over the threshold. No term goes
    /// before the interactions that contain it, and on a tie the later term goes.
    pub fn prune(&self, settings: &PruneSettings) -> Result<Pruned> {
        let (threshold, columns) = (settings.threshold, self.design().columns());
        ensure!(threshold >= 1.0, Model, "`threshold` is {threshold}, but no VIF is under 1; 5 and 10 are usual");
        ensure!(
            columns <= MOST_COLUMNS,
            Model,
            "there are {columns} columns, and pruning takes at most {MOST_COLUMNS}; select columns with a lasso instead"
        );
        let terms = self.design().terms();
        let is_protected = protected(self.design(), &terms, &settings.keep)?;
        self.answer_from_sums(30, move |data, watch| {
            let (space, _) = ColumnSpace::of_model(data, &Vec::from_iter(0..columns), None, watch)?;
            let mut shrinking = Shrinking::new(&space, &data.scaling)?;
            drop(space);
            let volumes: Vec<f64> = terms.iter().map(|term| shrinking.log_volume(term.columns.clone())).collect();
            let (mut is_kept, mut steps) = (vec![true; terms.len()], Vec::new());
            loop {
                let value = |t: usize| shrinking.adjusted_vif(terms[t].columns.clone(), volumes[t]);
                let values: Vec<f64> = (0..terms.len()).map(|t| if is_kept[t] { value(t) } else { f64::NAN }).collect();
                let may_go = |&t: &usize| {
                    let is_over = values[t] > threshold * (1.0 + TIED) || values[t] == f64::INFINITY;
                    is_over
                        && !is_protected[t]
                        && terms[t].within.iter().all(|&outer| is_kept.get(outer) != Some(&true))
                };
                let mut candidates = (0..terms.len()).filter(may_go);
                let worst = candidates.clone().map(|t| values[t]).fold(0.0, f64::max);
                let dropped = candidates.rfind(|&t| values[t] >= worst * (1.0 - TIED));
                steps.push(PruneStep { values, dropped });
                let Some(dropped) = dropped else { return Pruned::new(data, &terms, &is_kept, steps) };
                is_kept[dropped] = false;
                shrinking.remove(terms[dropped].columns.clone(), watch)?;
            }
        })
    }
}

fn protected(design: &Design, terms: &[Term], keep: &[String]) -> Result<Vec<bool>> {
    let mut is_protected = vec![false; terms.len()];
    for name in keep {
        let has_column = |term: &Term| term.columns.clone().any(|j| design.names().get(j) == *name);
        let found = terms.iter().position(|term| term.name == *name).or_else(|| terms.iter().position(has_column));
        let Some(term) = found else {
            let known: Vec<String> = terms.iter().take(8).map(|term| format!("`{}`", term.name)).collect();
            let (known, more) = (known.join(", "), if terms.len() > known.len() { ", …" } else { "" });
            return Err(Error::Model(format!("`keep` names `{name}`, which is not among the terms [{known}{more}]")));
        };
        is_protected[term] = true;
    }
    Ok(is_protected)
}

impl Pruned {
    fn new(data: &Data, terms: &[Term], is_kept: &[bool], steps: Vec<PruneStep>) -> Result<Self> {
        let kept: Vec<usize> = (0..terms.len()).filter(|&t| is_kept[t]).collect();
        let (mut kept_indices, mut kept_terms) = (Vec::new(), Vec::new());
        for term in kept.iter().map(|&t| &terms[t]) {
            let start = kept_indices.len();
            kept_indices.extend(term.columns.clone());
            let within = term.within.iter().filter_map(|outer| kept.binary_search(outer).ok()).collect();
            kept_terms.push(Term { name: term.name.clone(), columns: start..kept_indices.len(), within });
        }
        let mut design = data.design.keeping(&kept_indices);
        design.set_terms(kept_terms);
        let name = |t: usize| terms[t].name.clone();
        Ok(Self {
            terms: (0..terms.len()).map(name).collect(),
            kept: kept.into_iter().map(name).collect(),
            kept_indices,
            dropped: steps.iter().filter_map(|step| step.dropped).map(name).collect(),
            steps,
            model: match data.streamed {
                Some(_) => Model::of(data.narrowed(&design)?),
                None => Model::new(design, data.response.clone(), data.settings.clone())?,
            },
        })
    }
}
