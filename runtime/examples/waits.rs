//! Times the calls that a game makes in a frame, on an idle GPU and on one that is still busy with earlier work.

use std::error::Error;
use std::time::{Duration, Instant};

use lusine_runtime::{Device, Program, Result, Simulation, json, wgpu};

const CLOTH: &str = include_str!("../../examples/cloth.lus");

const YARD: &str = "
    host struct { float<m/s> wind; } weather;
    struct boot { integer id; float<kg> load; };
    host table<boot> boots(capacity = 64, key = id) = { { id = 0 } };
    struct flake { float<m> height; };
    table<flake> flakes(capacity = 1000, full = drop);
    struct tile { float<m> depth; };
    lattice<tile, 2> ground(size = 256, spacing = 1 cm);
    void main() { ground.depth += weather.wind * 1 s; insert(flakes, { height = sum(boots.load) * 1 m/kg }); }";

/// Few dispatches, each of them long.
const BALLAST: &str = "
    struct grain { float x = 1; };
    table<grain> grains(rows = 1048576);
    host integer rounds = 1;
    void main() { for (g in grains) { for (integer i = 0; i < rounds; i++) g.x = 2 + sin(g.x); } }";

/// About how long the GPU is kept busy ahead of each call.
const BUSY: Duration = Duration::from_millis(400);

type Call<'a> = &'a dyn Fn(&mut Simulation) -> Result<()>;

fn main() -> std::result::Result<(), Box<dyn Error>> {
    let options =
        wgpu::RequestAdapterOptions { power_preference: wgpu::PowerPreference::HighPerformance, ..Default::default() };
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&options))?;
    let (gpu, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: adapter.features() & Device::wgpu_features(),
        required_limits: adapter.limits(),
        ..Default::default()
    }))?;
    let device = Device::from_wgpu(gpu.clone(), queue)?;
    let (buffer, texture) = targets(&gpu);
    let (mut yard, mut cloth) = (warmed_up(YARD, &device)?, warmed_up(CLOTH, &device)?);
    let mut ballast = Ballast::new(&device)?;

    println!("{}, in ms\n{:32}{:>12}{:>12}{:>12}", device.name(), "", "returns", "GPU ends", "when busy");
    for steps in [2, 20, 200] {
        ballast.compare(&format!("queue({steps}) of cloth"), &mut cloth, &|it| it.queue(steps))?;
    }
    let depths = vec![1f32; 256 * 256];
    let calls: [(&str, Call); 12] = [
        ("queue(1)", &|it| it.queue(1)),
        ("set of a global", &|it| it.set("weather.wind", 1)),
        ("set of a row", &|it| it.set("boots[0].load", 2)),
        ("set of a column that grows", &|it| it.set("flakes.height", 3)),
        ("write of a column", &|it| it.write("ground.depth", &depths)),
        ("insert and erase", &|it| it.insert("boots", &[json!({ "id": 1 })]).and_then(|_| it.erase("boots", &[1]))),
        ("read_later", &|it| it.read_later::<f32>("flakes[0].height").map(drop)),
        ("sample_later", &|it| it.sample_later::<f32, 2>("ground.depth", &[[1.0, 1.0]]).map(drop)),
        ("checks_later", &|it| it.checks_later().map(drop)),
        ("copy_to_buffer", &|it| it.copy_to_buffer(&["flakes.height"], &buffer)),
        ("copy_to_texture", &|it| it.copy_to_texture("ground.depth", &texture)),
        ("get, which does wait", &|it| it.get("weather.wind").map(drop)),
    ];
    for (name, call) in calls {
        call(&mut yard)?;
        ballast.compare(name, &mut yard, &|it| it.queue(1).and_then(|()| call(it)))?;
    }

    let mut twin = Simulation::new(&Program::from_text(CLOTH)?, &Device::cpu())?;
    twin.step(cloth.steps()?)?;
    assert_eq!(cloth.digest()?, twin.digest()?);
    println!("the cloth has the CPU's digest");
    Ok(())
}

/// A simulation that has been through some frames as in a game, which never waits for it.
fn warmed_up(source: &str, device: &Device) -> Result<Simulation> {
    let mut simulation = Simulation::new(&Program::from_text(source)?, device)?;
    for _ in 0..10 {
        simulation.queue(2)?;
        simulation.checks_later()?.wait()?;
    }
    Ok(simulation)
}

fn targets(gpu: &wgpu::Device) -> (wgpu::Buffer, wgpu::Texture) {
    let usage = wgpu::BufferUsages::COPY_DST;
    let buffer =
        gpu.create_buffer(&wgpu::BufferDescriptor { label: None, size: 4000, usage, mapped_at_creation: false });
    let texture = gpu.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 256, height: 256, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R32Float,
        usage: wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
        #[cfg(not(any(feature = "wgpu-29", feature = "wgpu-30")))]
        texture_binding_view_dimension: None,
    });
    (buffer, texture)
}

/// Keeps a GPU busy.
struct Ballast {
    simulation: Simulation,
    steps: u32,
}

impl Ballast {
    fn new(device: &Device) -> Result<Self> {
        let (mut simulation, mut rounds) = (warmed_up(BALLAST, device)?, 1);
        loop {
            simulation.set("rounds", rounds)?;
            let began = Instant::now();
            simulation.step(4)?;
            let a_step = began.elapsed() / 4;
            if a_step >= BUSY / 40 {
                return Ok(Self { simulation, steps: BUSY.div_duration_f64(a_step).ceil() as u32 });
            }
            rounds *= 2;
        }
    }

    /// Prints how soon a call returns on an idle GPU, how soon its work ends there, and how soon it returns on a busy one.
    fn compare(&mut self, name: &str, simulation: &mut Simulation, call: Call) -> Result<()> {
        let since = |began: Instant| 1e3 * began.elapsed().as_secs_f64();
        let began = Instant::now();
        call(simulation)?;
        let returns = since(began);
        simulation.checks_later()?.wait()?;
        let ends = since(began);

        self.simulation.queue(self.steps)?;
        let (busy, began) = (self.simulation.checks_later()?, Instant::now());
        call(simulation)?;
        let when_busy = since(began);
        let verdict = if busy.is_ready() { "only after the earlier work" } else { "before the earlier work had ended" };
        println!("{name:32}{returns:12.2}{ends:12.2}{when_busy:12.2}  {verdict}");
        simulation.checks_later()?.wait().map(drop)
    }
}
