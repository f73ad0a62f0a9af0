//! Statistics over times.

mod distribution;
mod pause_window;
mod spread;

pub use distribution::Distribution;
pub use spread::Spread;

pub(crate) use pause_window::PauseWindow;
