//! The [lasting form](crate::saved) of a sampler's draws.

use super::{Diagnostics, Kept, Sampled, places};
use crate::posterior::root::Units;
use crate::prior::{Runaway, Tail, Tails};
use crate::sampling::{Chain, Mixing, Run};
use crate::saved::{Checked, lengths, positions, require};
use crate::{Family, Method, saved_as};

pub(in crate::posterior) struct SavedDraws {
    pub units: Units,
    parameters: Vec<String>,
    moments: Vec<(f64, f64)>,
    mixing: Vec<Mixing>,
    divergences: usize,
    tails: Tails,
    /// Chain × draw × place.
    draws: Vec<Vec<Vec<f64>>>,
}

saved_as!(struct SavedDraws {
    "units" => units: Units,
    "parameters" => parameters: Vec<String>,
    "moments" => moments: Vec<(f64, f64)>,
    "mixing" => mixing: Vec<Mixing>,
    "divergences" => divergences: usize,
    "tails" => tails: Tails,
    "draws" => draws: Vec<Vec<Vec<f64>>>,
});

saved_as!(struct Mixing {
    "rhat" => rhat: f64,
    "ess_bulk" => ess_bulk: f64,
    "ess_tail" => ess_tail: f64,
    "mcse" => mcse: f64,
});

saved_as!(struct Tails {
    "coef" => coef: Vec<Tail>,
    "intercept" => intercept: Tail,
    "scale" => scale: Tail,
    "runaways" => runaways: Vec<Runaway>,
});

saved_as!(struct Tail { "exist_below" => exist_below: f64, "absent_from" => absent_from: f64 });

saved_as!(struct Runaway { "column" => column: usize, "sign" => sign: f64, "pivot" => pivot: f64 });

impl Sampled {
    pub fn saved(&self) -> SavedDraws {
        SavedDraws {
            units: self.kept.units.clone(),
            parameters: self.diagnostics.names.clone(),
            moments: self.moments.clone(),
            mixing: self.diagnostics.mixing.clone(),
            divergences: self.diagnostics.divergences,
            tails: self.tails.clone(),
            draws: self.kept.chains.iter().map(|chain| chain.draws().map(<[f64]>::to_vec).collect()).collect(),
        }
    }

    /// `run` has at least one draw.
    pub fn restored(saved: SavedDraws, method: Method, family: Family, observations: f64, run: &Run) -> Checked<Self> {
        let SavedDraws { units, parameters: names, moments, mixing, divergences, tails, draws } = saved;
        let columns = units.columns();
        lengths(names.len(), [("moments", moments.len()), ("mixing", mixing.len())])?;
        lengths(columns, [("tails", tails.coef.len())])?;
        positions("runaways", tails.runaways.iter().map(|runaway| runaway.column), columns)?;
        lengths(run.chains, [("draws", draws.len())])?;
        draws.iter().try_for_each(|chain| lengths(run.draws, [("draws", chain.len())]))?;

        let width = draws[0][0].len().max(columns + 2);
        draws.iter().flatten().try_for_each(|draw| lengths(width, [("draws", draw.len())]))?;
        let are_positive = draws.iter().flatten().all(|draw| draw[columns + 1] >= 0.0);
        require(are_positive, "a draw of the scale is not a positive number")?;
        let learned = width - columns - 2;
        let places = places(&units, names.len() > units.size() + learned, learned);
        lengths(places.len(), [("parameters", names.len())])?;

        let chain_of = |draws: Vec<Vec<f64>>| {
            let mut chain = Chain::new(run, columns, learned);
            for draw in draws {
                chain.push(&draw[..columns], draw[columns], draw[columns + 1], &draw[columns + 2..]);
            }
            chain
        };
        let kept = Kept::new(units, family, draws.into_iter().map(chain_of).collect());
        let diagnostics = Diagnostics { names, mixing, divergences, chains: run.chains, draws: run.draws };
        Ok(Self { method, observations, kept, diagnostics, places, moments, tails })
    }
}
