//! How much memory this process can still have. An allocation that fails aborts it, so large jobs ask first.

use std::fmt;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::Result;
use crate::error::ensure;

/// Bytes too few to be worth asking the system about.
const SURELY_FITS: f64 = 32e6;

/// The bytes that are free, within any limit on the process's container or address space.
pub fn available_memory() -> u64 {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    // A container's free memory would count its file cache, which gives way.
    let contained = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let free = Some(system.available_memory()).filter(|&free| free > 0);
    [free, contained, addressable()].into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// What is left under `ulimit -v`.
#[cfg(unix)]
fn addressable() -> Option<u64> {
    let limit = rlimit::Resource::AS.get_soft().ok().filter(|&limit| limit != rlimit::INFINITY)?;
    // sysinfo's list of processes would raise the limit on open files.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmSize:")?.split_whitespace().next()?.parse().ok());
    Some(limit.saturating_sub(1024 * kilobytes.unwrap_or(0u64)))
}

#[cfg(not(unix))]
fn addressable() -> Option<u64> {
    None
}

/// Refuses a `job` unless there is room for as many more eight-byte numbers as the product of `factors`.
pub fn require_memory<const N: usize>(factors: [usize; N], job: fmt::Arguments<'_>, way_out: &str) -> Result<()> {
    let needed = factors.into_iter().fold(8.0, |bytes, factor| bytes * factor as f64);
    if needed <= SURELY_FITS {
        return Ok(());
    }
    let available = available_memory() as f64;
    ensure!(
        needed <= available,
        Model,
        "{job} needs about {} of memory, but {} is available; {way_out}",
        spelled(needed),
        spelled(available)
    );
    Ok(())
}

fn spelled(bytes: f64) -> String {
    if bytes < 1e9 { format!("{:.0} MB", bytes / 1e6) } else { format!("{:.1} GB", bytes / 1e9) }
}
