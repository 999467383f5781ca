//! Pólya-Gamma variates: `ω ~ PG(b, c)` has `E exp(−tω) = (cosh(c/2) / cosh √(c²/4 + t/2))^b` (Polson, Scott and
//! Windle 2013). The code draws `x = 4ω`, whose rate is `z = |c|/2`.

mod rejection;
mod saddlepoint;

use rand::Rng;
pub(crate) use rejection::inverse_gaussian;

use crate::error::ensure;
use crate::sampling::Run;
use crate::threads::{self, Observer};
use crate::{Buffer, Result};

/// Up to this shape a draw is a sum of draws of shape one, and one of the remaining fraction.
const MOST_SUMMED: f64 = 64.0;
/// Draws that share a stream, and go to one thread.
const BLOCK: usize = 8192;
/// Draws whose rejection rounds stay in the first-level cache.
const BATCH: usize = 1024;
/// A larger rate would overflow, and its draws are within 1e-300 of zero per unit of shape.
const MOST_RATE: f64 = 1e300;

/// Draws `PG(shapes[i], tilts[i])`. Either list may hold one value for all.
///
/// Every shape, whole or not, is drawn exactly, by rejection, at a bounded cost. The same seed gives the same draws at
/// any thread count.
///
/// ```
/// let draws = riata_core::polya_gamma(vec![2.0], vec![0.0; 100_000], 1, None)?;
/// assert!((draws.iter().sum::<f64>() / 1e5 - 0.5).abs() < 0.005);
/// # Ok::<(), riata_core::Error>(())
/// ```
pub fn polya_gamma(
    shapes: impl Into<Buffer<f64>>,
    tilts: impl Into<Buffer<f64>>,
    seed: u64,
    observer: Option<&dyn Observer>,
) -> Result<Vec<f64>> {
    let (shapes, tilts) = (shapes.into(), tilts.into());
    let count = if shapes.len() == 1 { tilts.len() } else { shapes.len() };
    ensure!(
        tilts.len() == count || tilts.len() == 1,
        Data,
        "`b` has {count} values and `c` has {}; give as many of each, or one for all",
        tilts.len()
    );
    check("b", &shapes, |shape| shape > 0.0 && shape.is_finite(), "a shape must be positive and finite")?;
    check("c", &tilts, f64::is_finite, "a tilt must be finite")?;
    let work = count.saturating_mul(100);
    threads::observed(observer, work, move |watch| {
        let (run, mut draws) = (Run { chains: 1, draws: count, seed }, vec![0.0; count]);
        watch.expect(count);
        let blocks = threads::map(work, draws.chunks_mut(BLOCK).enumerate(), |(block, out)| {
            watch.advance(out.len())?;
            let at = |values: &[f64], slot: usize| values[(block * BLOCK + slot).min(values.len() - 1)];
            let (shapes, tilts): (&[f64], &[f64]) = (&shapes, &tilts);
            fill(out, |slot| (at(shapes, slot), at(tilts, slot)), &mut run.stream(block));
            Ok(())
        });
        blocks.into_iter().collect::<Result<()>>().map(|()| draws)
    })
}

fn check(name: &str, values: &[f64], valid: impl Fn(f64) -> bool, rule: &str) -> Result<()> {
    let bad = values.iter().position(|&value| !valid(value));
    let Some(position) = bad else { return Ok(()) };
    let place = if values.len() > 1 { format!(" at position {position} (counting from 0)") } else { String::new() };
    Err(crate::Error::Data(format!("`{name}` is {}{place}; {rule}", values[position])))
}

/// Fills each slot with a draw for its `(shape, tilt)`. A shape of zero gives zero.
pub(crate) fn fill(out: &mut [f64], parameters: impl Fn(usize) -> (f64, f64), random: &mut impl Rng) {
    let mut units = rejection::UnitShapes::default();
    for (batch, out) in out.chunks_mut(BATCH).enumerate() {
        for (slot, out) in out.iter_mut().enumerate() {
            let (shape, tilt) = parameters(batch * BATCH + slot);
            let rate = (0.5 * tilt.abs()).min(MOST_RATE);
            *out = if shape <= MOST_SUMMED {
                let whole = shape as u32;
                (0..whole).for_each(|_| units.push(slot, rate));
                let fraction = shape - f64::from(whole);
                if fraction > 0.0 { rejection::draw(fraction, rate, random) } else { 0.0 }
            } else if shape * (-2.0 * rate).exp() <= 0.25 {
                rejection::draw(shape, rate, random)
            } else {
                saddlepoint::draw(shape, rate, random)
            };
        }
        units.add_draws(out, random);
        out.iter_mut().for_each(|x| *x *= 0.25);
    }
}
