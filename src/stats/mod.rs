//! Statistics over times.

mod distribution;
mod spread;

pub use distribution::Distribution;
pub use spread::Spread;
