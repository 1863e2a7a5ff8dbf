//! A page that runs its program on the reader's GPU. `web/player/types.d.ts` has the same shapes.

use lusine_compiler::arena::Handle;
use lusine_compiler::fault::{Cause, Site};
use lusine_compiler::gpu::{self, Target};
use lusine_compiler::program::{self, ExpressionKind, Type, walk};
use lusine_compiler::{HISTORY, Settings};
use serde_json::{Value, json};

use super::description::{Description, first_word};
use super::page::{REDUCE, page};
use super::pins::with_pins;
use super::problem::Problem;
use crate::cleaning::Cleaning;
use crate::digest::{digested, ordered_globals, ordered_tables};
use crate::{Error, Program, Result};

/// The files of a program's folder, each a name and its text: the shaders, `plan.json` and `index.html`.
pub fn build(program: &Program) -> Result<Vec<(String, String)>> {
    program.require_main()?;
    let program = with_pins(program);
    let program = &*program.checked;
    let description = Description::of(program);
    let settings = Settings { recorded: description.recorded.clone(), watch: true, ..Settings::default() };
    let plan = gpu::plan(program, &settings, &Target::web()).map_err(|error| Error::refused(error.to_string()))?;

    let mut listed = json!(plan);
    let mut files = Vec::new();
    for (index, shader) in plan.shaders.iter().enumerate() {
        gpu::validate(&shader.source)
            .map_err(|error| Error::refused(format!("a shader is not valid, which is a bug in lusine: {error}")))?;
        let file = format!("{}.wgsl", shader.name);
        listed["shaders"][index]["file"] = json!(file);
        files.push((file, shader.source.clone()));
    }
    files.push(("plan.json".to_owned(), format!("{listed}\n")));

    let table = |table: &program::Table| json!({ "capacity": table.capacity, "slots": slots(program, Type::Struct(table.row), table.host) });
    let built = json!({
        "description": description,
        "plan": listed,
        "shaders": Value::from_iter(plan.shaders.iter().map(|shader| &*shader.source)),
        "costs": Value::from_iter(plan.dispatches.iter().map(|dispatch| dispatch.work.cost)),
        "probe": gpu::probe(),
        "reduce": REDUCE,
        "fence": crate::gpu::FENCE,
        "sites": Vec::from_iter(plan.sites.iter().map(|site| Problem::of_site(site, program))),
        "stepOverflow": step_overflow_problem(program),
        "texts": program.texts,
        "historySteps": HISTORY,
        "globals": Value::from_iter(program.globals.values().map(|global| slots(program, global.ty, global.host))),
        "tables": Value::from_iter(program.tables.values().map(table)),
        "digested": digest_order(program),
    });
    files.push(("index.html".to_owned(), page(Some(&built))));
    Ok(files)
}

/// What stops a page once `lusine.step` does not fit an integer, if `main` can read it. A page has no code for that.
fn step_overflow_problem(program: &program::Program) -> Option<Problem> {
    let functions = walk::reached_functions(program, program.main).into_iter();
    let mut values = functions.flat_map(|id| walk::expressions(program, id)).map(|id| &program.expressions[id]);
    let span = values.find(|value| matches!(value.kind, ExpressionKind::Step))?.span;
    Some(Problem::of_site(&Site { cause: Cause::StepOverflow, span }, program))
}

/// What the player needs to know of each word of a value.
fn slots(program: &program::Program, ty: Type, host: bool) -> Value {
    let slot = |(scalar, cleaning)| {
        let (kind, names) = match scalar {
            Type::Double(_) if matches!(cleaning, Cleaning::HighWord) => ("double", None),
            Type::Float(_) => ("float", None),
            Type::Text => ("text", None),
            Type::Relation(table) => ("relation", Some(table.index())),
            _ => ("integer", None),
        };
        json!({ "kind": kind, "host": host, "names": names })
    };
    program.scalars(ty).into_iter().zip(Cleaning::of(program, ty)).map(slot).collect()
}

/// The words of all globals, and the tables with the words of their rows, in the order in which the digest takes them.
fn digest_order(program: &program::Program) -> Value {
    let offsets = |ty, first: u32| digested(program, ty).into_iter().map(move |(_, offset)| first + offset);
    let words =
        ordered_globals(program).into_iter().flat_map(|(id, global)| offsets(global.ty, first_word(program, id)));
    let tables = ordered_tables(program).into_iter();
    let tables =
        tables.map(|(id, table)| json!({ "table": id, "words": Vec::from_iter(offsets(Type::Struct(table.row), 0)) }));
    json!({ "words": Vec::from_iter(words), "tables": Value::from_iter(tables) })
}
