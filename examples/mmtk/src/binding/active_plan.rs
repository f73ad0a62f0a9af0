//! Tells MMTk about the one mutator.

use mmtk::Mutator;
use mmtk::util::{VMMutatorThread, VMThread};
use mmtk::vm::ActivePlan;

use super::{Vm, mutator};

impl ActivePlan<Vm> for Vm {
    fn is_mutator(tls: VMThread) -> bool {
        tls == mutator::tls().0
    }

    fn mutator(_: VMMutatorThread) -> &'static mut Mutator<Vm> {
        unreachable!("none of the six plans looks a mutator up")
    }

    fn mutators<'a>() -> Box<dyn Iterator<Item = &'a mut Mutator<Vm>> + 'a> {
        // SAFETY: MMTk asks only in a pause, when the mutator is parked, and gives the context to
        // one work packet at a time.
        Box::new(std::iter::once(unsafe { mutator::context() }))
    }

    fn number_of_mutators() -> usize {
        1
    }
}
