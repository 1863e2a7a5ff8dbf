//! Finds and opens devices, and turns their failures into errors.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use lusine_compiler::gpu::{Arithmetic, Limits, Target};
use wgpu::Features;

use crate::engine::{DeviceError, DeviceResult};

/// What a shader needs to compute with binary64, and to reach its bits.
const DOUBLES: Features = Features::SHADER_F64.union(Features::SHADER_INT64);
/// Its PCI vendor number.
const APPLE: u32 = 0x106b;

/// A GPU, or something that stands in for one, as wgpu lists it.
#[derive(Clone, Debug)]
pub struct Adapter {
    /// What the driver calls it.
    pub name: String,
    /// The graphics interface that reaches it.
    pub backend: String,
    /// The driver and its version.
    pub driver: String,
    /// False for one that runs on the CPU.
    pub hardware: bool,
    /// What opening it and running the arithmetic probe showed, in words.
    pub finding: String,
}

/// Every adapter, the best first. Each is opened and probed.
pub fn adapters() -> Vec<Adapter> {
    let describe = |adapter: &wgpu::Adapter| {
        let info = adapter.get_info();
        Adapter {
            hardware: is_hardware(&info),
            backend: info.backend.to_string(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
            name: info.name,
            finding: Gpu::of(adapter).map_or_else(|error| error.0, |gpu| gpu.finding()),
        }
    };
    ranked().iter().map(describe).collect()
}

/// The first device that `open` gives and that is exact, or else the first that it gives at all. Software is tried
/// only if no hardware opens.
fn best<A, D>(
    adapters: &[A],
    is_hardware: impl Fn(&A) -> bool,
    open: impl Fn(&A) -> DeviceResult<D>,
    is_exact: impl Fn(&D) -> bool,
) -> DeviceResult<D> {
    let (mut inexact, mut failures) = (None, Vec::new());
    for adapter in adapters {
        if inexact.is_some() && !is_hardware(adapter) {
            break;
        }
        match open(adapter) {
            Ok(device) if is_exact(&device) => return Ok(device),
            Ok(device) => _ = inexact.get_or_insert(device),
            Err(failure) => failures.push(failure.0),
        }
    }
    inexact.ok_or_else(|| DeviceError(failures.join("; ")))
}

fn ranked() -> Vec<wgpu::Adapter> {
    let flags = wgpu::InstanceFlags::empty();
    let descriptor = wgpu::InstanceDescriptor { flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let mut adapters =
        pollster::block_on(wgpu::Instance::new(descriptor.with_env()).enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    adapters
}

fn is_hardware(info: &wgpu::AdapterInfo) -> bool {
    info.device_type != wgpu::DeviceType::Cpu
}

/// An open device.
#[derive(Clone)]
pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: wgpu::AdapterInfo,
    /// How it is made exact, or else what it gets wrong.
    pub arithmetic: Result<Arithmetic, String>,
    /// Whether it cuts long loops short.
    pub capped: bool,
    /// What [`Self::doubles`] found, once it has been asked.
    doubles: Arc<OnceLock<Result<(), String>>>,
    /// The first thing that went wrong with it, after which nothing it gives is trusted.
    failure: Arc<OnceLock<String>>,
}

impl Gpu {
    /// Opens the best adapter whose name holds `name`, in any case.
    pub fn open(name: Option<&str>, hardware_only: bool) -> DeviceResult<Gpu> {
        let suitable = Gpu::suitable(name, hardware_only)?;
        best(&suitable, |adapter| is_hardware(&adapter.get_info()), Gpu::of, |gpu| gpu.arithmetic.is_ok())
    }

    /// Opens at most `count` of the adapters that are like the best, from number `first` round.
    pub fn open_alike(name: Option<&str>, hardware_only: bool, first: usize, count: usize) -> DeviceResult<Vec<Gpu>> {
        let mut alike = Gpu::suitable(name, hardware_only)?;
        let best = alike[0].get_info();
        alike.retain(|adapter| (&adapter.get_info().name, adapter.get_info().backend) == (&best.name, best.backend));
        alike.iter().cycle().skip(first).take(count.min(alike.len())).map(Gpu::of).collect()
    }

    /// At least one adapter, the best first.
    fn suitable(name: Option<&str>, hardware_only: bool) -> DeviceResult<Vec<wgpu::Adapter>> {
        let adapters = ranked();
        let suits = |info: wgpu::AdapterInfo| {
            (is_hardware(&info) || !hardware_only)
                && info.name.to_lowercase().contains(&name.unwrap_or("").to_lowercase())
        };
        let suitable: Vec<_> = adapters.iter().filter(|adapter| suits(adapter.get_info())).cloned().collect();
        if suitable.is_empty() {
            let names: Vec<String> = adapters.iter().map(|adapter| format!("`{}`", adapter.get_info().name)).collect();
            return Err(DeviceError(match name {
                Some(name) if !names.is_empty() => {
                    format!("no GPU adapter is named `{name}`; there is {}", names.join(", "))
                }
                _ if hardware_only => "no hardware GPU was found".into(),
                _ => "no GPU adapter was found; is a Vulkan, Metal or Direct3D 12 driver installed?".into(),
            }));
        }
        Ok(suitable)
    }

    /// The features that are used if a device has them.
    pub fn wanted_features() -> Features {
        Features::TIMESTAMP_QUERY | Features::PIPELINE_CACHE | Features::PASSTHROUGH_SHADERS | DOUBLES
    }

    fn of(adapter: &wgpu::Adapter) -> DeviceResult<Gpu> {
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & Gpu::wanted_features(),
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| DeviceError(format!("`{}` did not open: {error}", adapter.get_info().name)))?;
        let failure = Arc::new(OnceLock::new());
        let (lost, refused) = (failure.clone(), failure.clone());
        device.set_device_lost_callback(move |_, message| _ = lost.set(format!("the device was lost: {message}")));
        device.on_uncaptured_error(Arc::new(move |error| _ = refused.set(format!("the device failed: {error}"))));
        Gpu::probed(device, queue, failure)
    }

    /// Uses a device that belongs to the host, whose error handlers stay its own.
    pub fn from_device(device: wgpu::Device, queue: wgpu::Queue) -> DeviceResult<Gpu> {
        Gpu::probed(device, queue, Arc::default())
    }

    fn probed(device: wgpu::Device, queue: wgpu::Queue, failure: Arc<OnceLock<String>>) -> DeviceResult<Gpu> {
        let gpu = Gpu {
            info: device.adapter_info(),
            device,
            queue,
            arithmetic: Err(String::new()),
            capped: false,
            doubles: Arc::default(),
            failure,
        };
        let (arithmetic, capped) = super::probe::probe(&gpu)
            .map_err(|error| DeviceError(format!("`{}` could not run the arithmetic probe: {error}", gpu.info.name)))?;
        Ok(Gpu { arithmetic, capped, ..gpu })
    }

    /// How it is made exact, or else why it cannot be.
    pub fn exact(&self) -> DeviceResult<Arithmetic> {
        let failed = |mistake| DeviceError(format!("`{}` failed the arithmetic probe: {mistake}", self.info.name));
        self.arithmetic.clone().map_err(failed)
    }

    pub fn has_binary64(&self) -> bool {
        self.device.features().contains(DOUBLES)
    }

    /// Whether its own binary64 can be used, or else why not. That is probed only when a program has doubles.
    pub fn doubles(&self) -> &Result<(), String> {
        self.doubles.get_or_init(|| match self.arithmetic {
            _ if !self.has_binary64() => Err("it has no binary64".into()),
            Ok(arithmetic) => super::probe::probe_doubles(self, arithmetic),
            Err(_) => Err("its floats are not exact".into()),
        })
    }

    fn finding(&self) -> String {
        let exactness = match self.arithmetic.as_ref().map(|arithmetic| arithmetic.helps()) {
            Ok(helps) if helps.is_empty() => "passes the arithmetic probe".to_owned(),
            Ok(helps) => format!("passes the arithmetic probe, with help in {}", helps.join(", and in ")),
            Err(mistake) => format!("fails the arithmetic probe, and runs only with `--math fast`: {mistake}"),
        };
        let doubles = self.doubles().as_ref().err().map(|why| format!("; works out doubles in integers, since {why}"));
        exactness + &doubles.unwrap_or_default() + if self.capped { "; cuts long loops short" } else { "" }
    }

    pub fn is_hardware(&self) -> bool {
        is_hardware(&self.info)
    }

    /// Whether it can be given SPIR-V.
    pub fn takes_spirv(&self) -> bool {
        self.info.backend == wgpu::Backend::Vulkan && self.device.features().contains(Features::PASSTHROUGH_SHADERS)
    }

    pub fn target(&self, fast_math: bool) -> Target {
        let allowed = self.device.limits();
        let limits = Limits {
            binding_bytes: allowed.max_storage_buffer_binding_size.min(allowed.max_buffer_size),
            storage_bindings: allowed.max_storage_buffers_per_shader_stage.min(allowed.max_bindings_per_bind_group - 1),
            workgroup_threads: allowed.max_compute_invocations_per_workgroup.min(allowed.max_compute_workgroup_size_x),
            workgroup_bytes: allowed.max_compute_workgroup_storage_size,
        };
        // On Apple's devices Vulkan is a layer over Metal, whose barriers reach no further than the workgroup.
        let device_barriers = self.info.backend == wgpu::Backend::Vulkan && self.info.vendor != APPLE;
        Target { limits, ceiling: limits, capped: self.capped, device_barriers, fast_math, native_doubles: false }
    }

    /// Runs `action`, and gives what the device objected to instead, if anything.
    pub fn attempt<T>(&self, action: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        let result = action();
        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        errors.into_iter().next().map_or(Ok(result), Err)
    }

    pub fn submit(&self, encoder: wgpu::CommandEncoder) -> DeviceResult<wgpu::SubmissionIndex> {
        let submitted = self.survive(|| self.attempt(|| super::versions::submit(&self.queue, encoder.finish())))?;
        let index = submitted.map_err(|error| self.fail(format!("the device failed: {error}")))?;
        index.ok_or_else(|| self.fail("the device was lost".into()))
    }

    /// Waits for a submission, or for all.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> DeviceResult<()> {
        let polled = self.survive(|| self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None }))?;
        polled.map(drop).map_err(|error| self.fail(format!("the device was lost: {error}")))
    }

    /// Lets the device answer for what it has finished, without waiting.
    pub fn poll(&self) -> DeviceResult<()> {
        self.survive(|| self.device.poll(wgpu::PollType::Poll)).map(drop)
    }

    /// Runs something in which wgpu panics if the driver has lost the device.
    fn survive<T>(&self, action: impl FnOnce() -> T) -> DeviceResult<T> {
        self.health()?;
        let result = catch_unwind(AssertUnwindSafe(action)).map_err(|_| self.fail("the device was lost".into()))?;
        self.health().map(|()| result)
    }

    fn health(&self) -> DeviceResult<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(DeviceError(failure.clone())))
    }

    /// Gives the device up, for `reason` unless there was an earlier one.
    pub fn fail(&self, reason: String) -> DeviceError {
        DeviceError(self.failure.get_or_init(|| reason).clone())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    impl Gpu {
        /// Without one, the test is skipped.
        pub(crate) fn for_tests() -> Option<Gpu> {
            let skip = |error: DeviceError| {
                let required = std::env::var_os("LUSINE_REQUIRE_DEVICES").is_some_and(|value| value == "1");
                assert!(!required, "{error}, and LUSINE_REQUIRE_DEVICES=1");
                writeln!(std::io::stderr().lock(), "skipped: {error}").unwrap();
            };
            Gpu::open(None, false).map_err(skip).ok()
        }
    }

    #[test]
    fn an_adapter_that_fails_gives_way_to_other_hardware_but_not_to_software() {
        let choose = |names: &[&'static str]| {
            let open = |name: &&'static str| {
                if name.contains("dead") { Err(DeviceError(name.to_string())) } else { Ok(*name) }
            };
            best(names, |name| *name != "software", open, |name| !name.contains("loose")).map_err(|error| error.0)
        };
        assert_eq!(choose(&["dead", "loose", "sound", "software"]), Ok("sound"));
        assert_eq!(choose(&["loose card", "loose chip", "software"]), Ok("loose card"));
        assert_eq!(choose(&["dead", "software"]), Ok("software"));
        assert_eq!(choose(&["dead card", "dead chip"]), Err("dead card; dead chip".to_owned()));
    }
}
