//! Runs every program under `tests/programs/` on every back end, which must also agree on the digest.
//!
//! A program's expectations are `//!` notes in it:
//!
//! ```text
//! //! run --steps 3 --set a.b=1      starts a run (one of 1 step if there is none); the notes below belong to it
//! //! law.x = [1.5, 2]               this place prints this JSON, floats compared as binary32
//! //! law.y ~ 1.5 within 1e-6        the same, to a relative tolerance, which is how to compare doubles
//! //! exit 3 says wet                the run ends with this status, and standard error has these words
//! //! fault step 2 row 5             the run ends with a fault that names this note's line, step and row
//! ```
//!
//! A program without notes belongs in a folder named `imported`, and the checker's tests take those in `refused`. In
//! `large`, a run without `--define` is at full size, and needs `LUSINE_LARGE=1`. `LUSINE_CASE=wave cargo test programs`
//! runs only the programs whose paths hold `wave`.

use std::path::Path;
use std::sync::Mutex;

use lusine_runtime::{Backend, Device};
use serde_json::Value;

use crate::support::{Ran, devices, files_under, lusine, root};

/// Mesa's software device leaves a loop after 65,535 rounds. There, these may end in the error that says so.
const PAST_THE_LOOP_CAP: [&str; 1] = ["a_loop_may_go_round_a_million_times.lus"];

#[test]
fn every_program_meets_its_notes_on_every_back_end() {
    let wanted = std::env::var("LUSINE_CASE").unwrap_or_default();
    let mut paths = files_under(&root().join("tests/programs"), "lus");
    paths.retain(|path| path.to_string_lossy().contains(&wanted));
    paths.retain(|path| !["imported", "refused"].iter().any(|folder| path.parent().unwrap().ends_with(folder)));
    assert!(!paths.is_empty(), "there are no programs to run");
    let backends: Vec<_> = devices().iter().map(Device::backend).collect();
    let (waiting, problems) = (Mutex::new(paths), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(path) = next() {
                    if let Err(problem) = try_program(&path, &backends) {
                        problems.lock().unwrap().push(format!("{}: {problem}", path.display()));
                    }
                }
            });
        }
    });
    let problems = problems.into_inner().unwrap();
    assert!(problems.is_empty(), "{}", problems.join("\n\n"));
}

#[test]
fn a_wrong_or_missing_note_fails() {
    let problem = |notes: &str| {
        let source = format!("float x;\nvoid main() {{ x = 0.1; }}\n{notes}");
        let folder = crate::support::folder_with(&[("case.lus", &source)]);
        try_program(&folder.path().join("case.lus"), &[Backend::Reference]).err()
    };
    assert_eq!(problem("//! x = 0.1\n//! x ~ 0.1001 within 0.01"), None);
    for notes in ["", "//! x = 0.10000001", "//! x ~ 0.2 within 0.01", "//! exit 3", "//! error", "//! fault step 0"] {
        assert!(problem(notes).is_some(), "`{notes}` passed");
    }
}

#[test]
fn a_fault_at_another_step_or_row_than_is_noted_fails() {
    let passes = |place: &str| {
        let source = format!(
            "struct s {{ integer n; }}; table<s> t(rows = 3);\nvoid main() {{ t.n = 1 / (index(t) - 2); }} //! fault {place}"
        );
        let folder = crate::support::folder_with(&[("case.lus", &source)]);
        try_program(&folder.path().join("case.lus"), &[Backend::Reference]).is_ok()
    };
    assert_eq!(["step 0 row 2", "step 1 row 2", "step 0 row 1"].map(passes), [true, false, false]);
}

#[test]
fn only_fast_arithmetic_excuses_digests_that_differ() {
    let is_exact = |options| read_notes("case.lus", &format!("//! run {options}")).unwrap()[0].is_exact();
    assert_eq!(["--math fast", "--math=fast", "--set meal=breakfast"].map(is_exact), [false, false, true]);
}

/// One run of the command, and what must come of it.
#[derive(Default)]
struct Run {
    arguments: Vec<String>,
    /// Each place, with its value and the relative tolerance.
    values: Vec<(String, Value, f64)>,
    status: i32,
    /// What standard error must hold.
    phrases: Vec<String>,
}

fn try_program(path: &Path, backends: &[Backend]) -> Result<(), String> {
    let (folder, name) = (path.parent().unwrap(), path.file_name().unwrap().to_str().unwrap());
    for run in read_notes(name, &std::fs::read_to_string(path).unwrap())? {
        let is_full_size = folder.ends_with("large") && !run.arguments.iter().any(|argument| argument == "--define");
        let is_thorough = std::env::var_os("LUSINE_LARGE").is_some_and(|value| value == "1");
        if is_full_size && !is_thorough {
            continue;
        }
        // A software driver takes many seconds to compile an adjoint.
        let is_tried = |backend: &&Backend| **backend != Backend::Gpu || is_thorough || !folder.ends_with("runs");
        let mut digests = Vec::new();
        for backend in backends.iter().filter(is_tried).map(Backend::to_string) {
            let mut arguments: Vec<&str> = run.arguments.iter().map(String::as_str).collect();
            arguments.extend([name, "--backend", &backend, "--json", "--digest"]);
            arguments.extend(run.values.iter().flat_map(|(place, ..)| ["--print", place]));
            let ran = lusine(folder, &arguments);
            if PAST_THE_LOOP_CAP.contains(&name) && ran.status == 5 && ran.err.contains("65,535") {
                continue;
            }
            if is_full_size && ran.err.contains("the reference interpreter's limit") {
                continue;
            }
            let printed = run.judge(&ran);
            digests.push(printed.map_err(|problem| format!("`{}`: {problem}", arguments.join(" ")))?["digest"].take());
        }
        if run.is_exact() && digests.iter().any(|digest| *digest != digests[0]) {
            return Err(format!("`{}`: the digests on {backends:?} are {digests:?}", run.arguments.join(" ")));
        }
    }
    Ok(())
}

fn read_notes(name: &str, source: &str) -> Result<Vec<Run>, String> {
    let noted = source.lines().zip(1..).filter_map(|(line, number)| Some((line.split_once("//!")?.1.trim(), number)));
    let mut runs = Vec::new();
    for (note, here) in noted.map(|(note, line)| (note, format!("{name}:{line}:"))) {
        let starts_run = note.starts_with("run ");
        if starts_run || runs.is_empty() {
            let arguments = shlex::split(if starts_run { note } else { "run --steps 1" }).unwrap();
            runs.push(Run { arguments, ..Run::default() });
        }
        if !starts_run {
            runs.last_mut().unwrap().expect(note, &here).ok_or_else(|| format!("{here} cannot read `{note}`"))?;
        }
    }
    if runs.is_empty() { Err("it has no `//!` notes".into()) } else { Ok(runs) }
}

impl Run {
    fn expect(&mut self, note: &str, here: &str) -> Option<()> {
        let words: Vec<_> = note.split_whitespace().collect();
        match words[..] {
            [place, "=", ..] => self.values.push((place.into(), note.split_once(" = ")?.1.parse().ok()?, 0.0)),
            [place, "~", ref value @ .., "within", tolerance] => {
                self.values.push((place.into(), value.join(" ").parse().ok()?, tolerance.parse().ok()?));
            }
            ["fault", ref place @ ..] => {
                self.status = 4;
                self.phrases.push(here.into());
                self.phrases.extend(place.chunks(2).map(|pair| pair.join(" ")));
            }
            ["exit", status] => self.status = status.parse().ok()?,
            ["exit", status, "says", ref said @ ..] => {
                self.status = status.parse().ok()?;
                self.phrases.extend(said.iter().map(|&word| word.to_owned()));
            }
            _ => return None,
        }
        Some(())
    }

    fn is_exact(&self) -> bool {
        let is_fast = |words: &[String]| matches!(words.join("=").as_str(), "--math=fast");
        !self.arguments.windows(1).chain(self.arguments.windows(2)).any(is_fast)
    }

    /// What was printed, if all is as expected.
    fn judge(&self, ran: &Ran) -> Result<Value, String> {
        if ran.status != self.status {
            return Err(format!("the status is {}, not {}:\n{}", ran.status, self.status, ran.err));
        }
        // A diagnostic quotes its numbered line, which holds the very note that is being checked.
        let is_quoted =
            |line: &&str| line.split_once('│').is_some_and(|(margin, _)| margin.trim().parse::<u32>().is_ok());
        let said = Vec::from_iter(ran.err.lines().filter(|line| !is_quoted(line))).join("\n");
        if let Some(phrase) = self.phrases.iter().find(|phrase| !says(&said, phrase)) {
            return Err(format!("standard error lacks `{phrase}`:\n{}", ran.err));
        }
        let printed: Value = if matches!(ran.status, 0 | 3) { ran.out.parse().unwrap() } else { Value::Null };
        assert!(printed.is_null() || printed["digest"].is_string(), "there is no digest in {printed}");
        match self.values.iter().find(|(place, value, tolerance)| !same(&printed[place], value, *tolerance)) {
            Some((place, value, _)) => Err(format!("`{place}` is {}, not {value}", printed[place])),
            None => Ok(printed),
        }
    }
}

/// Whether `text` holds `phrase`, other than as part of a longer number.
fn says(text: &str, phrase: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let joins = |left: &str, right: &str| left.ends_with(is_digit) && right.starts_with(is_digit);
    text.match_indices(phrase).any(|(at, _)| !joins(&text[..at], phrase) && !joins(phrase, &text[at + phrase.len()..]))
}

fn same(got: &Value, want: &Value, tolerance: f64) -> bool {
    match (got, want) {
        (Value::Array(got), Value::Array(want)) => {
            got.len() == want.len() && got.iter().zip(want).all(|(got, want)| same(got, want, tolerance))
        }
        (Value::Object(fields), Value::Object(want)) => {
            fields.len() == want.len() && want.iter().all(|(name, want)| same(&got[name], want, tolerance))
        }
        (Value::Number(_), Value::Number(_)) if tolerance > 0.0 || got.is_f64() || want.is_f64() => {
            let (got, want) = (got.as_f64().unwrap(), want.as_f64().unwrap());
            if tolerance > 0.0 { (got - want).abs() <= tolerance * want.abs() } else { got as f32 == want as f32 }
        }
        _ => got == want,
    }
}
