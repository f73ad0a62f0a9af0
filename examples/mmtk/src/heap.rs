//! A heap whose live part is known: 96,000 objects of 32, 40, 48 and 56 bytes in equal numbers.

use crate::binding::{Mutator, ROOT_COUNT};

const LAYERS: usize = 100;

/// Gives each root a chain of objects, with as much garbage in between.
///
/// Each object also points into the next root's chain. Without objects that have two parents, one
/// that is scanned twice would never show.
pub fn build(mutator: &mut Mutator) {
    for layer in 0..LAYERS {
        for root in 0..ROOT_COUNT {
            let (fields, children): (usize, [usize; 2]) =
                (2 + layer % 4, [root, (root + 1) % ROOT_COUNT]);
            mutator.push(root, fields, &children);
            mutator.litter(fields, &children);
        }
    }
}

/// As many objects in one list, which only one worker at a time can trace.
pub fn build_list(mutator: &mut Mutator) {
    for object in 0..LAYERS * ROOT_COUNT {
        mutator.push(0, 2 + object % 4, &[0]);
    }
}

/// Makes some garbage and runs the write barrier, and leaves the live objects as they are.
pub fn churn(mutator: &mut Mutator) {
    for root in 0..ROOT_COUNT {
        mutator.litter(30, &[root]);
        mutator.rewrite(root);
    }
    // If the heap filled up during concurrent marking, the next cycle would be a single pause.
    mutator.wait_for_marking();
}
