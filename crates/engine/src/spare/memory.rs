//! The bound on the memory of a user's spares. Each supervisor publishes the size of its own.

use super::pool;
use host::os;
use std::fs;
use std::path::Path;

const SIZE: &str = "bytes";
/// Gives the bound in MiB.
const VARIABLE: &str = "VERDIKT_SPARE_MEMORY";
/// Otherwise the spares get this part of the machine's memory.
const SHARE: u64 = 8;
/// What a spare counts as where the system does not tell.
const USUAL_BYTES: u64 = 256 << 20;

/// Whether the spare fits beside all the newer ones. A limit on its heap could change an answer.
pub fn fits(folder: &Path, pid: u32) -> bool {
    let own = os::resident_bytes(pid).unwrap_or(USUAL_BYTES);
    _ = fs::write(folder.join(SIZE), own.to_string());
    let spares = pool::all().unwrap_or_default().into_iter().map(|(other, _)| other);
    let newer = spares.skip_while(|other| other != folder).skip(1);
    let sizes = newer.filter_map(|other| fs::read_to_string(other.join(SIZE)).ok()?.parse::<u64>().ok());
    own + sizes.sum::<u64>() <= bound()
}

fn bound() -> u64 {
    let given = std::env::var(VARIABLE).ok().and_then(|text| text.parse::<u64>().ok());
    given.map_or_else(|| os::total_memory() / SHARE, |mebibytes| mebibytes.saturating_mul(1 << 20))
}
