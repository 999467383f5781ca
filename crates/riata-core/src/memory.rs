//! How much memory this process can still have.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// The bytes that are free, within any limit on the process's container or address space.
pub fn available_memory() -> u64 {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    // A container's free memory would count its file cache, which gives way.
    let contained = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    #[cfg(unix)]
    let addressable = rlimit::Resource::AS.get_soft().ok();
    #[cfg(not(unix))]
    let addressable = None;
    let free = Some(system.available_memory()).filter(|&free| free > 0);
    [free, contained, addressable].into_iter().flatten().min().unwrap_or(u64::MAX)
}
