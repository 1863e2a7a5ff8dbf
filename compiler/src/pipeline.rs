//! The road from `Program` to `Flow`, in order.

use crate::flow::{Flow, validate};
use crate::lower::{self, lower};
use crate::optimise;
use crate::program::{Program, Table};
use crate::settings::Settings;
use crate::split::{Refusal, split};

type Transformation = fn(&mut Flow, &Settings);

/// Lowers and optimises `program`.
pub fn flow(program: &Program, settings: &Settings) -> Result<Flow, LoweringError> {
    if cfg!(debug_assertions) || settings.validate {
        program.validate().map_err(|error| LoweringError::Internal(format!("after checking, {error}")))?;
    }
    if let Some(Table { name, span, .. }) = program.vast_lattice().filter(|_| settings.part.is_none()) {
        let reason = format!("`{name}` has more than 2³¹ - 1 cells, so it runs only in parts, and never on a page");
        return Err(Refusal { span: Some(*span), reason }.into());
    }
    let mut flow = lower(program, settings)?;
    let before_splitting: [(&str, Transformation); _] = [
        ("lowering", |_, _| ()),
        ("simplifying", optimise::simplify),
        ("expanding sends", optimise::expand_sends),
        ("recomputing", optimise::recompute),
        ("scattering", optimise::scatter),
        ("expanding scatters", optimise::expand_scatters),
        ("expanding indexes", optimise::expand_indexes),
        ("simplifying indexes", optimise::simplify),
    ];
    let after_splitting: [(&str, Transformation); _] = [
        ("splitting", |_, _| ()),
        ("flattening branches", optimise::flatten_branches),
        ("splitting off the epilogue", optimise::split_epilogue),
        ("writing out substeps", optimise::write_out_substeps),
        ("making macro steps", optimise::make_macro_steps),
        ("making the lean step", optimise::make_lean_step),
        ("fusing and chaining", optimise::combine),
        ("gathering ahead", optimise::gather_ahead),
        ("folding groups once", optimise::fold_groups_once),
        ("sharing scratch", optimise::share_scratch),
    ];
    transform(&mut flow, settings, &before_splitting)?;
    if let Some(part) = &settings.part {
        split(&mut flow, program, settings, part)?;
    }
    transform(&mut flow, settings, &after_splitting).map(|()| flow)
}

fn transform(flow: &mut Flow, settings: &Settings, passes: &[(&str, Transformation)]) -> Result<(), LoweringError> {
    for (name, pass) in passes {
        pass(flow, settings);
        if cfg!(debug_assertions) || settings.validate {
            validate(flow).map_err(|error| LoweringError::Internal(format!("after {name}, {error}")))?;
        }
    }
    Ok(())
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum LoweringError {
    #[error("the program expands to more than {most} operations a step; share work through columns instead of calls")]
    TooLarge { most: u32 },
    #[error(transparent)]
    Unsplit(#[from] Refusal),
    #[error("the compiler has a bug: {0}")]
    Internal(String),
}

impl From<lower::Failure> for LoweringError {
    fn from(failure: lower::Failure) -> Self {
        match failure {
            lower::Failure::TooLarge { most } => LoweringError::TooLarge { most },
            lower::Failure::Internal(what) => LoweringError::Internal(what.to_owned()),
        }
    }
}
