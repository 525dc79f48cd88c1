//! Everything that only Unix has.

mod daemon;
mod files;
mod peer;
mod process;
mod signals;
mod socket;
mod terminal;

pub use daemon::*;
pub use files::*;
pub use peer::*;
pub use process::*;
pub use signals::*;
pub use socket::*;
pub use terminal::*;
