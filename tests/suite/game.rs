//! A game's own device: the example draws what the simulation holds, and losing the device is an error.

#[allow(unexpected_cfgs, reason = "it names features of the runtime")]
#[path = "../../runtime/examples/game/game.rs"]
mod example;

use example::{Game, SIDE};
use lusine_runtime::{Device, Program, Simulation, wgpu};

#[test]
fn a_game_draws_each_live_row_straight_from_its_buffers() {
    let Some(_) = crate::support::gpu() else { return };
    let mut game = Game::new().unwrap();
    // By then sparks have been erased, and the latest fly the other way.
    (0..60).try_for_each(|frame| game.frame(if frame < 45 { 10.0 } else { -20.0 })).unwrap();
    let reading = game.simulation.read_later::<f32>("sparks.position").unwrap();
    game.simulation.queue(10).unwrap();
    let (pixels, positions) = (game.screenshot().unwrap(), reading.wait().unwrap());

    let to_pixel = |metres: f32| (metres + 1.0) * SIDE as f32 / 2.0;
    let sparks: Vec<_> = positions.chunks(2).map(|position| (to_pixel(position[0]), to_pixel(-position[1]))).collect();
    assert!((1500..=1600).contains(&sparks.len()), "{} sparks", sparks.len());
    let mut lit = 0;
    for (index, pixel) in (0..).zip(pixels) {
        let (x, y) = ((index % SIDE) as f32 + 0.5, (index / SIDE) as f32 + 0.5);
        let is_within = |reach: f32| sparks.iter().any(|spark| (spark.0 - x).abs().max((spark.1 - y).abs()) < reach);
        // A square reaches 1.024 pixels from its centre.
        assert!(if pixel[0] == 255 { is_within(1.1) } else { !is_within(0.9) }, "the pixel at {x}, {y} is {pixel:?}");
        lit += u32::from(pixel[0] == 255);
    }
    assert!(lit > 2000, "only {lit} pixels are lit");
}

#[test]
fn a_lost_device_is_an_error_from_then_on() {
    let Some(_) = crate::support::gpu() else { return };
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let program = Program::from_text("float x; void main() { x += 1; }").unwrap();
    let mut simulation = Simulation::new(&program, &Device::from_wgpu(device.clone(), queue).unwrap()).unwrap();
    simulation.step(1).unwrap();
    device.destroy();
    for error in [simulation.step(1).unwrap_err(), simulation.digest().unwrap_err()] {
        assert!(error.to_string().contains("the device was lost"), "{error}");
    }
}
