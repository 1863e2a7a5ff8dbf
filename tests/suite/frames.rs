//! What a game asks of the Rust API in a frame: queued writes, later readings, copies, and edited programs.

use std::collections::HashMap;
use std::io;

use lusine_runtime::{Compiler, Device, ErrorKind, Options, Program, Reading, Result, Simulation, json, wgpu};

use crate::support::{devices, gpu};

const YARD: &str = r#"
struct boot { integer id; vector<float<m>, 2> place; float<kg> load = 3 kg; };
host table<boot> boots(capacity = 8, key = id);
struct flake { integer id; float<cm> height; };
table<flake> flakes(capacity = 6, key = id);
struct tile { float<cm> depth = 7 cm; vector<float, 3> tint; integer number; };
lattice<tile, 2> ground(size = { 5, 300 }, spacing = 25 cm, boundary = { { fixed, wall }, wrap });
struct probe { vector<float<m>, 2> place; float<cm> depth; vector<float, 3> tint; };
table<probe> probes(rows = 6);
host struct { float<kg> extra = 1 kg; integer share = 1; } settings;
float<kg> borne;
struct { bool light = true; } checks;

void start()
{
  ground.number = index(ground);
  ground.tint = vector(float(index(ground) % 5) / 4, 1, 0);
}

void main()
{
  ground.depth += 1 mm * float(ground.number % 7);
  for (p in probes) { p.depth = sample(ground.depth, p.place); p.tint = sample(ground.tint, p.place); }
  borne += sum(boots.load) + settings.extra * float(1 / settings.share);
  checks.light = borne < 20 kg;
  if (lusine.step < 3) insert(flakes, { id = 10 + lusine.step, height = float(lusine.step) * 1 m });
}
"#;

fn on_every_device(test: impl Fn(&mut Simulation) -> Result<()>) {
    let program = Program::from_text(YARD).unwrap();
    for device in devices() {
        println!("on {}", device.name());
        test(&mut Simulation::with_options(&program, &device, &Options::new().record("borne")).unwrap()).unwrap();
    }
}

#[test]
fn writes_of_rows_take_their_turn_among_queued_steps() {
    on_every_device(|yard| {
        yard.insert("boots", &[5, 6, 7, 8].map(|id| json!({ "id": id, "load": id })))?;
        yard.queue(1)?;
        yard.erase("boots", &[0, 2])?;
        yard.set("boots[8]", json!({ "place": [1, 2] }))?;
        yard.queue(1)?;
        yard.insert("boots", &[json!({ "id": 5 })])?;
        assert!(yard.insert("boots", &[json!({ "id": 8 })]).is_err());
        yard.set("boots", json!([{ "load": 1 }, { "load": 2 }, { "load": 4 }]))?;
        yard.set("settings", json!({ "extra": 0.5 }))?;
        yard.queue(1)?;
        assert_eq!(yard.history("borne", 3)?, [27.0, 42.0, 49.5]);
        assert_eq!(yard.get("boots[8]")?, json!({ "id": 8, "place": [1.0, 2.0], "load": 2.0 }));
        yard.set("boots", json!([{ "load": 9 }, {}, { "id": 1 }]))?;
        assert_eq!(
            (yard.read::<i32>("boots.id")?, yard.read::<f32>("boots.load")?),
            (vec![6, 8, 1], vec![9.0, 2.0, 4.0])
        );
        Ok(())
    });
}

#[test]
fn one_value_reaches_just_the_rows_that_queued_steps_have_inserted() {
    on_every_device(|yard| {
        yard.queue(2)?;
        yard.set("flakes", json!({ "height": "5 m" }))?;
        yard.queue(1)?;
        assert!(yard.set("flakes.height", "5 s").is_err() && yard.set("flakes.id", 1).is_err());
        assert_eq!(yard.read::<f32>("flakes.height")?, [500.0, 500.0, 200.0]);
        assert_eq!(yard.read::<i32>("flakes.id")?, [10, 11, 12]);
        Ok(())
    });
}

/// A call that waited would give the fault.
#[test]
fn nothing_in_a_frame_waits_for_a_gpu() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let mut yard = Simulation::new(&Program::from_text(YARD)?, &gpu)?;
    yard.step(8)?;
    yard.set("settings", json!({ "share": 0 }))?;
    yard.queue(1)?;
    yard.insert("boots", &[json!({ "id": 1 }), json!({ "id": 2 })])?;
    yard.set("boots[2]", json!({ "load": 1 }))?;
    yard.erase("boots", &[0])?;
    yard.write("ground.depth", &[0.0; 1500])?;
    yard.set("ground[1, 2].depth", 3)?;
    yard.set("flakes.height", "2 m")?;
    assert_eq!(yard.describe("ground.depth")?.spacing(), Some(0.25));
    let sampled = yard.sample_later::<f32, 2>("ground.depth", &[[0.0, 0.0]])?;
    let read = ["boots[2].load", "ground[1, 2].depth", "flakes[11].height"].map(|place| yard.read_later::<f32>(place));
    for reading in read.into_iter().chain([Ok(sampled)]) {
        assert_eq!(reading?.wait().unwrap_err().fault().map(|fault| fault.step), Some(8));
    }
    Ok(())
}

#[test]
fn a_row_is_read_later_with_its_step() {
    on_every_device(|yard| {
        yard.queue(2)?;
        let (flake, cell) =
            (yard.read_later::<f32>("flakes[11].height")?, yard.read_later::<i32>("ground[2, 3].number")?);
        let (unborn, light) = (yard.read_later::<f32>("flakes[12].height"), yard.checks_later()?);
        yard.queue(30)?;
        let heavy = yard.checks_later()?;
        assert_eq!((flake.step(), light.step(), heavy.step()), (2, 2, 32));
        assert_eq!((flake.wait()?, cell.wait()?), (vec![100.0], vec![17]));
        assert_eq!(unborn.and_then(Reading::wait).unwrap_err().kind(), ErrorKind::Usage);
        assert_eq!((light.wait()?[0].failed_at, heavy.wait()?[0].failed_at), (None, Some(19)));
        Ok(())
    });
}

#[test]
fn the_host_samples_to_the_bits_that_the_program_does() {
    on_every_device(|yard| {
        let points = [[0.4, 0.3], [0.01, 40.0], [1.3, -0.07], [-9.0, 74.99], [2.6, 1e12], [0.625, 0.125]];
        yard.write("probes.place", points.as_flattened())?;
        yard.queue(3)?;
        for field in ["depth", "tint"] {
            let sampled = yard.sample_later::<f64, 2>(&format!("ground.{field}"), &points)?.wait()?;
            assert_eq!(sampled, yard.read::<f64>(&format!("probes.{field}"))?);
        }
        assert!(yard.sample_later::<f32, 2>("ground.depth", &[])?.wait()?.is_empty());
        assert!(yard.sample_later::<f32, 1>("ground.depth", &[[0.0]]).is_err());
        assert!(yard.sample_later::<i32, 2>("ground.number", &points).is_err());
        Ok(())
    });
}

#[test]
fn a_reload_keeps_the_state_that_is_declared_as_before() {
    on_every_device(|yard| {
        yard.set("settings.extra", 2)?;
        yard.step(2)?;
        assert!(yard.reload(&Program::from_text("float x;")?).is_err());
        let edited = YARD.replace("borne += sum", "borne -= sum").replace("depth = 7 cm", "depth = 50 cm");
        yard.reload(&Program::from_text(&edited)?)?;
        assert_eq!((yard.steps()?, yard.get("ground[3].depth")?, yard.count("flakes")?), (2, json!(50.0), 2));
        yard.step(1)?;
        assert_eq!(yard.history("borne", 9)?, [2.0]);

        yard.set("settings.share", 0)?;
        assert!(yard.step(1).is_err());
        yard.reload(&Program::from_text(&YARD.replace("1 / settings.share", "1"))?)?;
        yard.step(1)?;
        assert_eq!((yard.steps()?, yard.get("borne")?), (1, json!(2.0)));
        Ok(())
    });
}

#[test]
fn imports_come_from_memory() -> Result<()> {
    let files = HashMap::from([
        ("game/main.lus", "import \"../laws/a.lus\"; import \"./../laws/b.lus\"; integer n = a + b; void main() {}"),
        ("laws/a.lus", "import \"b.lus\"; const integer a = 2 * b;"),
        ("laws/b.lus", "const integer b = 4;"),
        ("lost.lus", "import \"Cargo.toml\";"),
    ]);
    let read = |path: &str| Ok(files.get(path).ok_or(io::ErrorKind::NotFound)?.to_string());
    let program = Compiler::new().compile_from("game/main.lus", read)?;
    assert_eq!(Simulation::new(&program, &Device::reference())?.get("n")?, 12);
    assert!(Compiler::new().compile_from("lost.lus", read).unwrap_err().to_string().contains("not found"));
    Ok(())
}

#[test]
fn copies_hold_their_moment_in_the_hosts_buffers_and_textures() -> Result<()> {
    let Some(_) = gpu() else { return Ok(()) };
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    let wanted = wgpu::DeviceDescriptor {
        required_features: adapter.features() & Device::wgpu_features(),
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).unwrap();
    let mut yard = Simulation::new(&Program::from_text(YARD)?, &Device::from_wgpu(device.clone(), queue.clone())?)?;
    let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
    let buffer =
        |size| device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
    let words = |buffer: &wgpu::Buffer| {
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        Vec::from_iter(buffer.get_mapped_range(..).unwrap().as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)))
    };
    let texture = |format, width| {
        device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height: 300, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::COPY_DST | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    };
    let texel = |texture: &wgpu::Texture, x: usize, y: usize| {
        let (buffer, mut encoder) = (buffer(256 * 300), device.create_command_encoder(&Default::default()));
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(256), ..Default::default() };
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
            texture.size(),
        );
        queue.submit([encoder.finish()]);
        words(&buffer)[64 * y + x]
    };

    let (rows, tints) = (buffer(6 * 20), texture(wgpu::TextureFormat::Rgba8Unorm, 5));
    let numbers = texture(wgpu::TextureFormat::R32Sint, 5);
    yard.queue(2)?;
    yard.copy_to_buffer(&["flakes.height", "flakes", "flakes"], &rows)?;
    yard.copy_to_texture("ground.tint", &tints)?;
    yard.copy_to_texture("ground.number", &numbers)?;
    yard.set("ground.number", 0)?;
    yard.queue(1)?;
    let (rows, metre) = (words(&rows), 1f32.to_bits());
    assert_eq!((&rows[..10], &rows[10..]), (&[0, 10, 0, 10, 0, metre, 11, metre, 11, metre][..], &[0; 20][..]));
    assert_eq!((texel(&tints, 1, 299).to_le_bytes(), texel(&numbers, 4, 299)), ([64, 255, 0, 255], 1499));

    let refused = [
        (yard.copy_to_buffer(&["flakes.id"], &buffer(20)), "24 bytes"),
        (yard.copy_to_buffer(&["flakes.id", "boots.id"], &buffer(400)), "one table"),
        (yard.copy_to_texture("ground.depth", &tints), "R32Float"),
        (yard.copy_to_texture("ground.depth", &texture(wgpu::TextureFormat::R32Float, 6)), "size"),
        (yard.copy_to_texture("flakes.id", &numbers), "lattice"),
    ];
    for (outcome, words) in refused {
        let error = outcome.expect_err(words);
        assert!(error.kind() == ErrorKind::Usage && error.to_string().contains(words), "{error} lacks {words}");
    }
    yard.step(1)
}
