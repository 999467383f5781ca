//! Likelihood-ratio tests of each term. A term is tested against every other term but those that contain it, so a main
//! effect's test does not depend on how its interactions are coded (type II tests; Fox 2016).

use super::reference_fit;
use crate::column_space::ColumnSpace;
use crate::optimize::{Accuracy, Sample, Unpenalised};
use crate::threads;
use crate::{Model, PerColumn, Reference, Result, Term, TermTest};

/// Terms tested in turn with one solver, which keeps its Hessian.
const PER_TASK: usize = 8;

impl Model {
    /// For each term that adds to the rank: the deviance that it removes, over the dispersion, against χ². These
    /// tests hold under separation too.
    pub fn likelihood_ratio_tests(&self) -> Result<Vec<TermTest>> {
        self.answer(usize::MAX, |data, watch| {
            let (data, fit, dispersion) = reference_fit(data, watch)?;
            let (terms, sample) = (data.design.terms(), Sample::whole(&data));
            let has_full_rank = fit.inferred()?.redundant == 0;
            watch.expect(terms.len());
            let tests = threads::map(usize::MAX, terms.chunks(PER_TASK), |chunk| {
                let mut solver = Unpenalised::new(&sample, &PerColumn::default(), watch)?;
                let full = solver.minimise(None, &[])?;
                let mut without = |left_out: Vec<usize>| -> Result<(f64, usize)> {
                    let pinned: Vec<_> = left_out.iter().map(|&column| (column, 0.0)).collect();
                    let point = if pinned.is_empty() { full.clone() } else { solver.minimise(None, &pinned)? };
                    if !pinned.is_empty() {
                        solver.certify(&point, Accuracy::PATH)?;
                    }
                    let kept: Vec<usize> = (0..data.columns()).filter(|column| !left_out.contains(column)).collect();
                    let rank = if has_full_rank {
                        kept.len()
                    } else {
                        ColumnSpace::of_model(&data, &kept, None, watch)?.0.rank()
                    };
                    Ok((point.loss, rank))
                };
                let test = |term: &Term| {
                    let containing = term.within.iter().flat_map(|&index| terms[index].columns.clone());
                    let larger = without(containing.clone().collect())?;
                    let smaller = without(containing.chain(term.columns.clone()).collect())?;
                    let removed = 2.0 * sample.total * (smaller.0 - larger.0).max(0.0) / dispersion;
                    let df = larger.1.saturating_sub(smaller.1);
                    watch.advance(1)?;
                    Ok((df > 0)
                        .then(|| TermTest { name: term.name.clone(), test: Reference::Normal.test(removed, df) }))
                };
                chunk.iter().map(test).collect::<Result<Vec<_>>>()
            });
            Ok(tests.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten().collect())
        })
    }
}
