//! The quick comparison, and tests of the machinery that makes it.

use std::io::Write;
use std::process::Command;
use std::time::{Duration, Instant};

use lusine_runtime::{Device, Program, Simulation, internal};
use lusine_trials::{
    DIFFERENCES, Rival, Trial, Verdict, formula_program, generate, generate_derivatives, halo_program, hard_operands,
    judge, long_programs, shrink,
};

#[test]
fn random_programs_give_the_same_bits_on_the_cpu() {
    let verdicts = compare((0..40).map(generate), |turn| Rival::two_on(&Device::cpu(), turn));
    assert!(verdicts.iter().filter(|verdict| matches!(verdict, Verdict::Agreed)).count() > 30);
    assert!(verdicts.iter().any(|verdict| matches!(verdict, Verdict::Faulted)));
}

#[test]
fn random_programs_give_the_same_bits_on_the_gpu() {
    let Some(device) = gpu() else { return };
    // A software driver takes seconds to compile a long program, or one with `within`.
    let short =
        (40..).map(generate).filter(|trial| trial.source.len() < 2000 && !trial.source.contains("within(")).take(8);
    let verdicts = compare(short, |turn| vec![Rival::two_on(&device, turn).remove(usize::from(turn % 4 == 3))]);
    assert!(verdicts.iter().filter(|verdict| matches!(verdict, Verdict::Agreed)).count() > 4);
}

#[test]
fn random_lattices_give_the_same_bits_in_parts() {
    let lattices = (100..)
        .map(generate)
        .filter(|trial| trial.source.contains("\nlattice<"))
        .take(9)
        .chain((0..30).map(halo_program));
    let in_parts = |turn: usize| Rival { device: internal::cpu_in_parts(None, [2, 3, 5][turn % 3]), without: vec![] };
    let verdicts = compare(lattices, |turn| vec![in_parts(turn)]);
    assert!(verdicts.iter().filter(|verdict| matches!(verdict, Verdict::Agreed)).count() > 30, "{verdicts:?}");
}

#[test]
fn the_runs_of_random_programs_have_the_right_derivatives() {
    let is_small = |program: Program| internal::checked(&program).tables.values().all(|table| table.capacity < 100);
    let short = (0..).map(generate).filter(|trial| trial.source.len() < 5000);
    let short = short.filter(|trial| trial.program().is_ok_and(is_small)).take(20);
    let trials = short.map(|trial| Trial { differentiates: true, ..trial });
    let verdicts = compare(trials, |turn| vec![Rival::two_on(&Device::cpu(), turn).remove(turn % 2)]);
    assert!(verdicts.iter().filter(|verdict| matches!(verdict, Verdict::Matched)).count() > 2, "{verdicts:?}");
}

#[test]
fn random_derivatives_give_the_same_bits_on_the_cpu() {
    agree(&Device::cpu(), (0..8).map(|seed| generate_derivatives(seed, seed % 2 == 1)));
}

/// `LUSINE_SWEEP=100` tries a hundred times as many.
#[test]
fn random_derivatives_agree_with_central_differences() {
    let programs = 60 * std::env::var("LUSINE_SWEEP").map_or(1, |times| times.parse().unwrap());
    let (mut compared, mut wrong) = (0, Vec::new());
    for trial in (0..programs).map(|seed| generate_derivatives(seed, true)) {
        let program = trial.program().unwrap_or_else(|error| panic!("{error}"));
        let mut simulation = Simulation::new(&program, &Device::reference()).unwrap();
        simulation.step(1).unwrap_or_else(|error| panic!("{error}"));
        let [smooth, disagreed] = DIFFERENCES.map(|count| simulation.read::<i32>(count).unwrap()[0] as u64);
        compared += smooth;
        wrong.extend((disagreed > 0).then_some(trial.name));
    }
    assert!(wrong.is_empty() && compared > programs, "{compared} were compared, and these disagreed: {wrong:?}");
}

#[test]
fn short_formulas_give_the_same_bits() {
    agree(&Device::cpu(), (0..10).map(formula_program));
    gpu().iter().for_each(|device| agree(device, (10..12).map(formula_program)));
}

#[test]
fn hard_operands_give_the_same_bits_on_the_cpu() {
    agree(&Device::cpu(), hard_operands().into_iter().filter(|trial| !trial.doubles || is_basic(trial)));
}

#[test]
fn hard_operands_give_the_same_bits_on_the_gpu() {
    let Some(device) = gpu() else { return };
    agree(&device, hard_operands().into_iter().filter(is_basic));
}

/// Whether a trial is of the operations that the others are made of, for where there is no time for all.
fn is_basic(trial: &Trial) -> bool {
    let basic = ["sums", "quotients", "selves"];
    let in_columns =
        ["chains", "rounding", "extremes", "order", "integer-quotients", "shifts", "to-integers", "to-floats"];
    let (family, way) = trial.name.trim_start_matches("double-").split_once("-as-").unwrap();
    (basic.contains(&family) && !trial.doubles)
        || ([&basic[..], &in_columns].concat().contains(&family) && way == "columns")
}

#[test]
fn long_and_deep_programs_run_on_every_back_end() {
    for device in [Device::cpu()].into_iter().chain(gpu()) {
        agree(&device, long_programs().into_iter());
    }
}

#[test]
fn random_programs_compile_and_use_the_whole_language() {
    let trials: Vec<_> = (1000..1400).map(generate).collect();
    for trial in &trials {
        trial.program().unwrap_or_else(|error| panic!("{}: {error}", trial.name));
    }
    assert!(trials.iter().any(|trial| trial.doubles));
    // What every program begins with shows nothing of the generator.
    let prelude: Vec<_> = include_str!("../src/generate/prelude.lus").lines().collect();
    let own = |trial: &Trial| Vec::from_iter(trial.source.lines().filter(|line| !prelude.contains(line))).join("\n");
    let sources: Vec<_> = trials.iter().map(own).collect();
    let phrases = "lattice<|wrap|wall|fixed|key =|at(|sample(|within(|) by|where|argmin(|mean(|any(|count(|insert(|erase(|\
                   in rows(|while (|break;|continue;|return;|matrix<|inverse(|atan2(|shape_|checks.holds =|assert(|act|\
                   period = vector(|nearest_image(|vector<relation<|tally { total|(double(|.wide +=|\
                   rows = 6553|key = \"k64\"|* 65539)]";
    let has = |source: &str, phrase: &str| {
        let starts_word = |at: usize| !source[..at].ends_with(char::is_alphanumeric);
        source.match_indices(phrase).any(|(at, _)| starts_word(at) || !phrase.starts_with(char::is_alphabetic))
    };
    let lacking = Vec::from_iter(phrases.split('|').filter(|phrase| !sources.iter().any(|source| has(source, phrase))));
    assert!(lacking.is_empty(), "no program has {lacking:?}");
    let sources: Vec<_> = sources.iter().map(|source| source.replace(' ', "")).collect();
    let some_line = |fits: &dyn Fn(&str) -> bool| sources.iter().flat_map(|source| source.lines()).any(fits);
    assert!(some_line(&|line| line.starts_with("relation<") && line.contains(">f") && line.contains("=row(")));
    let nests = |source: &String| {
        source.split("voidact").skip(2).any(|rest| rest.split("voidmain").next().unwrap().contains("\nact"))
    };
    assert!(sources.iter().any(nests));
}

#[test]
fn the_command_counts_what_its_workers_did_even_when_it_is_cut_off() {
    let run = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lusine-trials"));
        command.args(["--backends", "cpu", "--jobs", "2", "--out", env!("CARGO_TARGET_TMPDIR")]);
        let output = command.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let whole = run("--seeds 0..3");
    assert!(whole.starts_with("3 of 3 programs on CPU"), "{whole}");
    let cut = run("--seeds 0..1000000 --seconds 1");
    assert!(cut.contains(" of 1000000 programs"), "{cut}");
}

#[test]
fn a_program_shrinks_to_what_makes_it_fail() {
    let has_sample = |trial: &Trial| trial.source.contains("sample(") && trial.program().is_ok();
    let trial = (0..).map(generate).find(has_sample).unwrap();
    let small = shrink(trial.clone(), Instant::now() + Duration::from_secs(600), has_sample);
    assert!(has_sample(&small));
    assert!(small.source.len() < trial.source.len() / 3 && small.steps == 1, "{}", small.source);
}

#[test]
fn a_trial_is_saved_with_the_reference_s_values() {
    let trial = Trial::from_file("count", "integer x;\nvoid main() { x += 2; }\n//! run --steps 3\n");
    assert_eq!(trial.to_file(), "integer x;\nvoid main() { x += 2; }\n\n//! run --steps 3\n//! x = 6\n");
}

fn agree(device: &Device, trials: impl Iterator<Item = Trial>) {
    let verdicts = compare(trials, |_| vec![Rival { device: device.clone(), without: Vec::new() }]);
    assert!(!verdicts.is_empty() && verdicts.iter().all(|verdict| matches!(verdict, Verdict::Agreed)), "{verdicts:?}");
}

fn compare(trials: impl Iterator<Item = Trial>, rivals: impl Fn(usize) -> Vec<Rival>) -> Vec<Verdict> {
    let verdict = |(turn, trial): (usize, Trial)| match judge(&trial, &rivals(turn)) {
        Verdict::Failed(failure) => panic!("{}: {failure}", trial.name),
        Verdict::Refused(message) => panic!("{}: {message}", trial.name),
        verdict => verdict,
    };
    trials.enumerate().map(verdict).collect()
}

/// The GPU, a software one too. Without one the test says that it was skipped, or fails if devices are required.
fn gpu() -> Option<Device> {
    let required = std::env::var_os("LUSINE_REQUIRE_DEVICES").is_some_and(|value| value == "1");
    let skip = |error| {
        assert!(!required, "{error}, and LUSINE_REQUIRE_DEVICES=1");
        writeln!(std::io::stderr().lock(), "skipped: {error}").unwrap();
    };
    Device::gpu().map_err(skip).ok()
}
