//! The unit of a column: the one that the user gives, or else the one that the file states.

use lusine_compiler::program::{Program, Type, Unit};
use lusine_compiler::units::{Case, is_core, read_typed_unit, read_unit};
use lusine_runtime::Result;
use lusine_runtime::internal::{Located, usage};

use crate::cell::Converted;
use crate::target::{Leaf, Target};

/// The unit that a file states for a leaf. After any other field than a number it is taken for a remark.
pub(crate) fn read(program: &Program, leaf: &Leaf, written: &str, case: Case) -> Converted<Unit> {
    let (name, declared) = (&leaf.name, &leaf.unit);
    match leaf.scalar {
        Type::Float(_) | Type::Double(_) => match read_typed_unit(program, written, declared, case)? {
            unit if unit.dimension == declared.dimension => Ok(unit),
            _ if declared.name.is_empty() => Err(format!("`{name}` has no unit, so it cannot be in `{written}`")),
            _ => Err(format!("`{name}` is in `{}`, and the unit `{written}` has another dimension", declared.name)),
        },
        Type::Integer if is_core(program, written) && read_unit(program, written).is_ok_and(|it| is_measure(&it)) => {
            Err(format!("`{name}` is an integer, so it cannot be in `{written}`"))
        }
        _ => Ok(declared.clone()),
    }
}

/// Whether a unit is any other than the number 1.
pub(crate) fn is_measure(unit: &Unit) -> bool {
    !unit.dimension.is_empty() || unit.scale != 1.0
}

/// Whether a number means the same in two units of one dimension.
pub(crate) fn is_same(one: &Unit, other: &Unit) -> bool {
    (one.scale / other.scale - 1.0).abs() < 1e-12 && one.offset == other.offset
}

/// Gives the leaves at `place` a unit that overrules their file's.
pub(crate) fn overrule(targets: &mut [Target], program: &Program, place: &str, written: &str) -> Result<()> {
    let (located, mut is_loaded) = (Located::new(program, place)?, false);
    let refuse = |cause: String| usage(format!("`--unit {place}={written}`: {cause}"));
    let given = located.offset.map_or(0..0, |offset| offset..offset + program.width(located.ty));
    for target in targets.iter_mut().filter(|target| Some(target.table) == located.table) {
        let first = target.place.offset.unwrap_or(0);
        for leaf in target.leaves.iter_mut().filter(|leaf| given.contains(&(first + leaf.offset))) {
            leaf.given = Some(read(program, leaf, written, Case::Kept).map_err(refuse)?);
            is_loaded = true;
        }
    }
    if is_loaded { Ok(()) } else { Err(refuse(format!("`{place}` is not a column that is being loaded"))) }
}
