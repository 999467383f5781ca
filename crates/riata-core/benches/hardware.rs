//! The machine's peaks of memory bandwidth and arithmetic, and how near the Rust interface comes on jobs that one of
//! them bounds.
//!
//! ```sh
//! cargo bench -p riata-core
//! ```

use std::hint::black_box;
use std::time::Instant;

use pulp::{Arch, Simd, WithSimd};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use riata_core::{Buffer, Design, FitSettings, Model, ModelSettings, Order, PathSettings, Result, Scale};

const VALUES: usize = 40_000_000;
const ROUNDS: usize = 20_000_000;
/// Independent sums, which hide the latency of each.
const CHAINS: usize = 12;

fn least_seconds<T>(mut job: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(job());
        start.elapsed().as_secs_f64()
    };
    (0..10).map(time).fold(f64::INFINITY, f64::min)
}

/// Adds up the values, in several streams at once.
struct Read<'a>(&'a [f64]);

impl WithSimd for Read<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (vectors, mut sums) = (S::as_simd_f64s(self.0).0, [simd.splat_f64s(0.0); 8]);
        let length = vectors.len() / sums.len();
        for index in 0..length {
            for (stream, sum) in sums.iter_mut().enumerate() {
                *sum = simd.add_f64s(*sum, vectors[stream * length + index]);
            }
        }
        black_box(sums);
    }
}

/// Multiplies and adds in the registers alone, and says how often.
struct Multiply;

impl WithSimd for Multiply {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let (half, mut sums) = (simd.splat_f64s(black_box(0.5)), black_box([simd.splat_f64s(0.0); CHAINS]));
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f64s(*sum, half, half);
            }
        }
        black_box(sums);
        ROUNDS * CHAINS * S::F64_LANES
    }
}

fn main() -> Result<()> {
    let (mut random, threads) = (Xoshiro256PlusPlus::seed_from_u64(0), rayon::current_num_threads());
    let values: Buffer<f64> = (0..VALUES).map(|_| random.random()).collect();
    let read = || values.par_chunks(VALUES.div_ceil(threads)).for_each(|part| Arch::new().dispatch(Read(part)));
    let multiply = || rayon::broadcast(|_| Arch::new().dispatch(Multiply)).into_iter().sum::<usize>();
    let bandwidth = (8 * VALUES) as f64 / least_seconds(read);
    let arithmetic = multiply() as f64 / least_seconds(multiply);
    println!(
        "{threads} threads read {:.0} GB/s, and do {:.0} billion multiply-adds a second.\n",
        bandwidth / 1e9,
        arithmetic / 1e9
    );

    println!("| Job | Bound by | Least possible, ms | riata's ms | Share of the peak |\n|{}", " --- |".repeat(5));
    let reading = ("memory", (8 * VALUES) as f64 / bandwidth);
    for (columns, order) in
        [(20, Order::ColumnMajor), (200, Order::ColumnMajor), (200, Order::RowMajor), (1000, Order::ColumnMajor)]
    {
        let rows = VALUES / columns;
        let design = Design::dense(values.clone(), rows, columns, order)?;
        let response: Buffer<f64> = design.column(0).iter().map(|x| x + random.random::<f64>()).collect();
        let build = || Model::new(design.clone(), response.clone(), ModelSettings::default());
        let (model, first_alphas) =
            (build()?, PathSettings { alphas: Some(vec![0.1, 0.01]), ..PathSettings::default() });
        let fit = model.fit(&FitSettings::default())?;
        let multiplying = ("arithmetic", (VALUES * (columns + 1) / 2) as f64 / arithmetic);
        let summing = if multiplying.1 > reading.1 { multiplying } else { reading };
        for (job, (bound, least), seconds) in [
            ("Means and variances", reading, least_seconds(build)),
            ("Gram matrix", summing, least_seconds(|| model.path(&first_alphas))),
            ("Predictions", reading, least_seconds(|| fit.predict(&design, None, Scale::Link))),
        ] {
            let shape = format!("{rows} × {columns}{}", if order == Order::RowMajor { ", row-major" } else { "" });
            println!(
                "| {job}, {shape} | {bound} | {:.1} | {:.1} | {:.0}% |",
                1e3 * least,
                1e3 * seconds,
                100.0 * least / seconds
            );
        }
    }
    Ok(())
}
