//! The CPU clocks of the system that the crate is built for.

#![allow(unsafe_code, reason = "the system's clocks are reached through its C interface")]

#[cfg(any(target_os = "linux", target_os = "android"))]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(target_os = "linux", target_os = "android", target_os = "macos"))]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(not(any(target_os = "linux", target_os = "android", target_os = "macos", windows)))]
pub(super) use super::source::NoCpuClocks as SystemClocks;
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(super) use linux::SystemClocks;
#[cfg(target_os = "macos")]
pub(super) use macos::SystemClocks;
#[cfg(windows)]
pub(super) use windows::SystemClocks;
