//! Derivatives, in reverse mode, from `Program` to `Program`.
//!
//! ```text
//! expression ─ trace ─► steps ─ reverse ─► steps that send ─ passes ─► row loops ─ emit ─► statements and kernels
//! ```
//!
//! A derivative inside another is reversed while it is still steps, where a product knows that 0 stays 0 and a fold is
//! still a fold. What is emitted is ordinary code, of which no derivative is taken again.

mod build;
mod control;
mod emit;
mod expand;
mod geometry;
mod graph;
mod passes;
mod prune;
pub(crate) mod reach;
mod reverse;
mod scalars;
mod trace;

use lusine_syntax::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use self::build::Builder;
use self::emit::Emitter;
pub(crate) use self::expand::expand;
use self::graph::{Block, Strand};
use self::reverse::Sources;
use self::trace::Tracer;
use crate::arena::Arena;
use crate::program::{
    Access, Binary, ColumnId, ExpressionId, GlobalId, Local, LocalId, Place, PlaceRoot, Program, Statement,
    StatementKind,
};

pub(crate) type Locals = Arena<LocalId, Local>;

/// Something that a procedure reads without a relation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Root {
    Local(LocalId),
    Global(GlobalId),
    Own(ColumnId),
    Step,
}

/// Where derivatives are added up, by what they are taken by. Each has its floats where that has. All else is held fixed.
#[derive(Clone, Default)]
pub(crate) struct Adjoints {
    pub columns: FxHashMap<ColumnId, ColumnId>,
    pub globals: FxHashMap<GlobalId, PlaceRoot>,
    pub locals: FxHashMap<LocalId, PlaceRoot>,
}

/// Statements that add the derivatives of the number `y` to `adjoints`, which it does not read. They stand where `y`
/// does: outside row loops, in a procedure that has these `locals` and neither whole nor `inout` parameters.
pub(crate) fn accumulate(
    program: &mut Program,
    locals: &mut Locals,
    y: ExpressionId,
    adjoints: &Adjoints,
) -> Result<Vec<Statement>, Diagnostic> {
    let span = program.expressions[y].span;
    let mut build = Builder::new(program, span);
    build.open(false);
    let mut tracer = Tracer::new(&mut build, locals, None);
    let forward = tracer.forward(y);
    let (mut sources, mut kept) =
        (Sources { columns: adjoints.columns.clone(), ..Sources::default() }, FxHashSet::default());
    for (&column, &adjoint) in &adjoints.columns {
        let program = &tracer.build.program;
        for (leaf, scalar) in program.leaves(program.columns[column].ty).into_iter().enumerate() {
            sources.strands.extend(scalar.ty.precision().map(|_| Strand { column, leaf }));
            kept.insert(Strand { column: adjoint, leaf });
        }
    }
    let mut places = Vec::new();
    for (root, values) in &tracer.roots {
        let Some(&root) = (match root {
            Root::Local(local) => adjoints.locals.get(local),
            Root::Global(global) => adjoints.globals.get(global),
            Root::Own(_) | Root::Step => None,
        }) else {
            continue;
        };
        let mut offset = 0;
        for (&value, ty) in values.iter().zip(tracer.build.types(values)) {
            let place = Place { root, path: vec![Access::Member { offset }], ty, span };
            places.extend(ty.precision().map(|_| (value, place)));
            offset += tracer.build.program.width(ty);
        }
    }
    sources.values.extend(places.iter().map(|place| place.0));
    let slopes = tracer.backward(&forward, sources);
    let inputs = tracer.inputs;
    let (slopes, places): (Vec<_>, Vec<_>) =
        places.into_iter().filter_map(|(value, place)| Some((*slopes.get(&value)?, place))).unzip();
    let block = build.close(&slopes);
    let block = finish(&mut build, &block, &kept)?;
    let mut emitter = Emitter::new(&mut build, locals, &inputs);
    let mut statements = emitter.statements(&block.steps);
    for (&slope, place) in block.results.iter().zip(places) {
        let kind = StatementKind::Assign { place, operator: Some(Binary::Add), value: emitter.value(slope) };
        statements.push(Statement { kind, span });
    }
    Ok(vec![emitter.write().block(statements)])
}

/// Makes a block ready to be emitted. `kept` is what the program reads afterward.
fn finish(build: &mut Builder, block: &Block, kept: &FxHashSet<Strand>) -> Result<Block, Diagnostic> {
    build.error.clone().map_or(Ok(()), Err)?;
    let (span, mut block) = (build.span, prune::prune(build, block, kept));
    if block.steps.iter().any(|step| step.sends) {
        let arranged = passes::arrange(build, &block);
        build.error.clone().map_or(Ok(()), Err)?;
        block = prune::prune(build, &arranged, kept);
    }
    build.span = span;
    Ok(block)
}
