//! Runs of more steps than a word can count, and steps that take long or never end.

use lusine_runtime::{Device, ErrorKind, Options, Program, Simulation, internal, json};

use crate::support::{devices, gpu};

const OVERFLOW: u64 = 1 << 31;
pub const ENDLESS: &str = "struct s { float x; }; table<s> t(rows = 70000); host bool stuck; integer count;
    void main() { count++; while (stuck) { t.x = t.x * 0.5 + mean(t.x) * 0.5 + 1; } }";

/// A simulation in its initial state, but for the number of steps that it has taken.
fn after(steps: u64, source: &str, device: &Device) -> Simulation {
    let program = Program::from_text(source).unwrap();
    let mut simulation = Simulation::with_options(&program, device, &Options::new().record("count")).unwrap();
    let mut state = internal::capture(&mut simulation).unwrap();
    state.steps = steps;
    internal::restore(&mut simulation, &state).unwrap();
    simulation
}

#[test]
fn steps_and_failed_checks_are_counted_in_64_bits() {
    let source =
        "integer count; struct { bool early = true; bool edge = true; bool later = true; bool never = true; } checks;
        void main() { count++; checks.early = count != 1; checks.edge = count != 3; checks.later = count < 5; }";
    for edge in [OVERFLOW, 2 * OVERFLOW, 7 * OVERFLOW] {
        let mut digests = Vec::new();
        for device in devices() {
            let mut simulation = after(edge - 3, source, &device);
            simulation.step(6).unwrap();
            assert_eq!(simulation.history("count", 9).unwrap(), [1, 2, 3, 4, 5, 6]);
            let mut snapshot = Vec::new();
            simulation.snapshot_to(&mut snapshot).unwrap();
            let mut resumed = after(0, source, &device);
            resumed.resume_from(&snapshot[..]).unwrap();
            resumed.step(1).unwrap();
            let failures: Vec<_> = resumed.checks().unwrap().into_iter().map(|check| check.failed_at_u64).collect();
            assert_eq!(failures, [Some(edge - 3), Some(edge - 1), Some(edge + 1), None], "{device:?}");
            assert_eq!(
                (resumed.steps_u64().unwrap(), resumed.get("lusine.step").unwrap()),
                (edge + 4, json!(edge + 4))
            );
            assert_eq!(u64::from(resumed.steps().unwrap()), (edge + 4).min(u32::MAX.into()));
            digests.push(resumed.digest().unwrap());
        }
        assert!(digests.iter().all(|digest| *digest == digests[0]));
    }
    let digest = |steps| after(steps, source, &Device::cpu()).digest().unwrap();
    assert_ne!(digest(5), digest(5 + 2 * OVERFLOW));
}

#[test]
fn reading_the_step_is_a_fault_once_it_does_not_fit_and_only_if_it_is_reached() {
    let source = "struct s { integer stamp; }; table<s> t(rows = 5); integer count;
        void main() { count++; for (r in t) if (index(r) == 3 && (count <= 2 || count == 6))
          r.stamp = lusine.step; }";
    for device in devices() {
        let mut simulation = after(OVERFLOW - 2, source, &device);
        simulation.step(5).unwrap();
        assert_eq!(simulation.get("t.stamp").unwrap(), json!([0, 0, 0, i32::MAX, 0]));
        assert_eq!(simulation.history("count", 9).unwrap(), [1, 2, 3, 4, 5]);
        let error = simulation.step(9).unwrap_err();
        let fault = error.fault().unwrap();
        assert_eq!((fault.step_u64, fault.line, fault.row), (OVERFLOW + 3, 3, Some(3)), "{device:?}");
        assert!(fault.message.contains("`lusine.step`"));

        let mut resumed = after(5 * OVERFLOW, source, &device);
        assert_eq!(resumed.step(1).unwrap_err().fault().unwrap().step_u64, 5 * OVERFLOW);
    }
}

#[test]
fn the_brake_breaks_off_only_a_step_that_does_not_end() {
    std::thread::scope(|scope| {
        for device in devices() {
            scope.spawn(move || {
                let mut simulation = after(0, ENDLESS, &device);
                internal::brake(&simulation).stop();
                simulation.step(3).unwrap();
                simulation.set("stuck", true).unwrap();
                let error = simulation.step(5).unwrap_err();
                assert_eq!(
                    (error.kind(), error.fault().map(|fault| fault.step_u64)),
                    (ErrorKind::Fault, Some(3)),
                    "{error}"
                );
                assert!(error.to_string().contains("broken off"), "{error}");
            });
        }
    });
}

/// The first run of any dispatch is in parts.
#[test]
fn a_dispatch_in_parts_does_each_row_once() {
    let Some(device) = gpu() else { return };
    let source = "struct s { integer n; }; table<s> t(rows = 200001); integer count;
        void main() { t.n += index(t) % 7 + 1; count = sum(t.n); }";
    let mut simulation = after(0, source, &device);
    simulation.step(2).unwrap();
    let each_step: i32 = (0..200_001).map(|row| row % 7 + 1).sum();
    assert_eq!(simulation.history("count", 2).unwrap(), [each_step, 2 * each_step]);
}
