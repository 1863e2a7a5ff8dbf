//! `lusine devices`.

use lusine_runtime::{Backend, Device, internal};

use crate::console;
use crate::failure::Outcome;

/// Lists what can run programs here
#[derive(clap::Args)]
pub struct Devices {}

impl Devices {
    pub fn run(self) -> Outcome {
        for adapter in internal::adapters() {
            let kind = if adapter.hardware { "" } else { ", in software" };
            let internal::Adapter { name, backend, driver, finding, .. } = adapter;
            console::print(format_args!("{:<10} {name} ({backend}, {driver}{kind})", Backend::Gpu))?;
            console::print(format_args!("{:<12} {finding}", ""))?;
        }
        for device in [Device::cpu(), Device::reference()] {
            console::print(format_args!("{:<10} {}", device.backend(), device.name()))?;
        }
        Ok(())
    }
}
