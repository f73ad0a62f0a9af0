//! Prints the public items in a file of rustdoc's JSON, for `.ci/checks/public-api`.

use std::ffi::OsString;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let json: OsString = std::env::args_os().nth(1).context("name a file of rustdoc's JSON")?;
    // Auto traits stay in: a type that stops being `Send` breaks its users.
    print!("{}", public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?);
    Ok(())
}
