//! Going on with an edited program.

use super::Simulation;
use crate::panels::{Carried, take_over};
use crate::{Program, Result};

impl Simulation {
    /// Goes on with an edited program, as the live page does, on the same device and with the same options.
    ///
    /// A field keeps its values if its name, its type and its initial value are as they were, and its table has the
    /// same shape and key. The rest is as the new program's `start` leaves it. After a fault only `host` state is
    /// kept, and the run begins again. This waits; if it fails, the old program goes on.
    pub fn reload(&mut self, program: &Program) -> Result<()> {
        let mut new = Simulation::with_options(program, &self.device, &self.options)?;
        take_over(self, &mut new, Carried::Everything)?;
        let step = new.steps_u64()?;
        new.recorded.begin_at(step);
        *self = new;
        Ok(())
    }
}
