//! A parallel marker.

fn main() {}
