//! Mixes values into state that is never overwritten, so that a mistake in a local, or in a kernel that nothing else
//! calls, still shows at the end.
//!
//! Each table has a field `seen`, and there is a global and in each kernel a local of that name. No expression reads them.

use super::Generator;
use super::scope::{Scope, Within};
use super::types::Type;

impl Generator {
    /// A statement that witnesses a place, or half the time nothing, so that some values stay dead.
    pub(super) fn perhaps_witness(&self, place: &str, ty: Type, scope: &Scope) -> String {
        let seen = match &scope.within {
            _ if self.chance(50) => return String::new(),
            Within::RowLoop(None) => return String::new(),
            Within::RowLoop(Some(row)) => format!("{}.seen", row.name),
            Within::Procedure | Within::Kernel(_) => "seen".to_owned(),
        };
        self.witness(&seen, place, ty)
    }

    pub(super) fn witness(&self, seen: &str, value: &str, ty: Type) -> String {
        format!("{seen} = (({seen} * 31) + {});\n", self.fingerprint(value, ty))
    }

    fn fingerprint(&self, value: &str, ty: Type) -> String {
        match ty {
            Type::Integer => value.to_owned(),
            Type::Float => format!("bits({value})"),
            Type::Bool | Type::Enum => format!("integer({value})"),
            Type::Text => format!("integer(({value} == {}))", self.literal(ty)),
            Type::Relation(_) => format!("index({value})"),
            Type::Struct
            | Type::Floats(_)
            | Type::Integers(_)
            | Type::Matrix(..)
            | Type::Points
            | Type::Relations(_) => {
                let (part, ty) = self.part(value, ty);
                self.fingerprint(&part, ty)
            }
        }
    }
}
