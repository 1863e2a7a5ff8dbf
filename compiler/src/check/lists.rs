//! Lists: the vectors whose elements are not numbers.
//!
//! A list's type keeps the unit of its floats apart from the rest of its element's type, so whatever reads or replaces
//! the unit of a vector does the same for a list.

use lusine_syntax::{NESTING_LIMIT, Span};

use super::types::{ElementId, Length, Quantity, Ty};
use super::{Checked, Checker, MOST_BULK, error};

impl Checker<'_> {
    /// The type `vector<element, length>`.
    pub(super) fn vector_of(&mut self, element: Ty, length: Length, span: Span) -> Checked<Ty> {
        let instead = match element {
            Ty::Integer | Ty::Float(_) => return Ok(Ty::Vector(element.quantity(), length)),
            Ty::Bool | Ty::Enum(_) | Ty::Relation(_) | Ty::Vector(..) | Ty::Matrix(..) | Ty::List(..) => {
                return self.list_of(element, length, span);
            }
            Ty::Text => "use an enum, or keep the texts in a table",
            Ty::Struct(_) => "keep the structs in a table, or give one struct a vector for each field",
            Ty::None => "say which table, as in `vector<relation<nodes>, 3>(none)`",
        };
        let message = format!(
            "a vector holds numbers, vectors, matrices, relations, enums or bools, not `{}`",
            self.describe(element)
        );
        self.refuse(error(span, message).hint(instead))
    }

    fn list_of(&mut self, element: Ty, length: Length, span: Span) -> Checked<Ty> {
        let (plain, types) = (element.with_plain_unit().of_any_precision(), &mut self.types);
        let id = *types.element_ids.entry(format!("{plain:?}")).or_insert_with(|| types.elements.push(plain));
        let list = Ty::List(element.quantity(), id, length);
        if self.bulk(list) > MOST_BULK {
            let problem = error(span, format!("this vector passes the limit of {MOST_BULK} numbers in one value"));
            return self.refuse(problem.hint("keep so many numbers in a table"));
        }
        if std::iter::successors(Some(list), |&ty| self.element_of(ty)).count() > NESTING_LIMIT {
            return self
                .refuse(error(span, format!("this vector passes the limit of {NESTING_LIMIT} levels of nesting")));
        }
        Ok(list)
    }

    pub(super) fn list_element(&self, quantity: Option<Quantity>, element: ElementId) -> Ty {
        let plain = self.types.elements[element];
        quantity.map_or(plain, |quantity| plain.with(quantity))
    }

    /// What an index gives of a vector, a list or a matrix.
    pub(super) fn element_of(&self, ty: Ty) -> Option<Ty> {
        match ty {
            Ty::Vector(quantity, _) => Some(Ty::number(quantity)),
            Ty::List(quantity, element, _) => Some(self.list_element(quantity, element)),
            Ty::Matrix(quantity, _, columns) => Some(Ty::Vector(Some(quantity), columns)),
            Ty::Bool | Ty::Integer | Ty::Float(_) | Ty::Text | Ty::Enum(_) | Ty::Relation(_) | Ty::None => None,
            Ty::Struct(_) => None,
        }
    }

    /// The words in a value, counting a length that is left open as the greatest, and at least one for a struct.
    pub(super) fn bulk(&self, ty: Ty) -> usize {
        let most = |length| if let Length::Known(length) = length { length as usize } else { 32 };
        let numbers = match ty {
            Ty::Vector(_, length) => most(length),
            Ty::List(_, element, length) => most(length) * self.bulk(self.types.elements[element]),
            Ty::Matrix(_, rows, columns) => most(rows) * most(columns),
            Ty::Struct(inner) => self.types.records[inner].bulk.max(1),
            Ty::Bool | Ty::Integer | Ty::Float(_) | Ty::Text | Ty::Enum(_) | Ty::Relation(_) | Ty::None => 1,
        };
        numbers * ty.precision().width() as usize
    }
}
