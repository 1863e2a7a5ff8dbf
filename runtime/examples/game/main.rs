//! Plays a hundred frames of a fountain of sparks, and saves the last as `fountain.ppm`.

mod game;

use game::{Game, SIDE};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut game = Game::new()?;
    let mut reading = game.simulation.read_later::<f32>("highest")?;
    for frame in 0..100 {
        game.frame(10.0 * (frame as f32 / 10.0).sin())?;
        // A figure for the player arrives a few frames late, and never holds a frame up.
        if reading.is_ready() {
            println!("frame {frame}: the highest spark was at {} m", reading.wait()?[0]);
            reading = game.simulation.read_later("highest")?;
        }
    }
    let header = format!("P6 {SIDE} {SIDE} 255\n");
    Ok(std::fs::write("fountain.ppm", [header.as_bytes(), game.screenshot()?.as_flattened()].concat())?)
}
