//! `lusine devices`.

use lusine_runtime::Device;

use crate::console;
use crate::failure::Outcome;

/// Lists what can run programs here
#[derive(clap::Args)]
pub struct Devices {}

impl Devices {
    pub fn run(self) -> Outcome {
        for device in [Device::cpu(), Device::reference()] {
            console::print(format_args!("{:<10} {}", device.backend(), device.name()))?;
        }
        Ok(())
    }
}
