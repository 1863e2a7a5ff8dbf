//! The signatures of the function whose call the cursor is in.

use lsp_types::{ParameterInformation, ParameterLabel, SignatureHelp, SignatureInformation};

use super::context::{self, OpenCall};
use super::protocol::{Params, documentation};
use super::scope::Scope;
use super::view::View;
use crate::outline::{Item, Sort};

/// The last parameter of a function that takes any number of arguments.
const MORE: &str = "...";

const CLAUSES: &str = " [by relation | within(points, centre, radius)] [where condition]";

/// Each fold, with its parameter and what it gives.
const FOLDS: &[(&str, &str, &str)] = &[
    ("sum", "[r in t:] x", "The sum of `x` over the rows."),
    ("mean", "[r in t:] x", "The mean of `x` over the rows, or `nan` if there are none."),
    ("min", "[r in t:] x", "The least `x` of any row."),
    ("max", "[r in t:] x", "The greatest `x` of any row."),
    ("argmin", "[r in t:] x", "The first row with the least `x`, or `none`."),
    ("argmax", "[r in t:] x", "The first row with the greatest `x`, or `none`."),
    ("count", "[r in] t", "The number of rows."),
    ("any", "[r in t:] b", "Whether `b` holds for some row."),
    ("all", "[r in t:] b", "Whether `b` holds for every row."),
];

/// The other forms that have no fixed list of parameters in the compiler.
const FORMS: &[(&str, &[&str], &str)] = &[
    ("at", &["e", "dx", "dy", "dz"], "`e`, that far from the current cell: an offset for each axis, or one vector."),
    ("at", &["e", "coordinates = v"], "`e` in the cell at the coordinates `v`."),
    ("at", &["e", "row = r"], "`e` in the row that the relation `r` names."),
    ("vector", &["a", MORE], "A vector of these elements, or of one in every element if its type is written."),
    ("within", &["points", "centre", "radius", "period = box"], "Keeps the rows whose point is that near the centre."),
    ("integer", &["x"], "A float rounded toward zero, a bool as 0 or 1, or an enum's position."),
    ("float", &["x"], "An integer, a bool or a double as a float."),
    ("double", &["x"], "An integer, a bool or a float as a double."),
];

struct Signature {
    /// All that stands before the opening bracket, and after the closing one.
    head: String,
    tail: &'static str,
    doc: Option<String>,
    /// Each with its name, its declaration and its comment.
    parameters: Vec<(String, String, Option<String>)>,
}

pub fn help(view: &View, params: &Params) -> Option<SignatureHelp> {
    let call = context::open_call(view, view.cursor(params)?)?;
    let items: Vec<_> =
        Scope::of(view).find(&call.path).into_iter().filter(|item| item.sort == Sort::Function).collect();
    let signatures: Vec<_> = match items.is_empty() {
        true => Signature::built_in(&call.path),
        false => items.iter().map(|item| Signature::of(item)).collect(),
    };
    if signatures.is_empty() {
        return None;
    }
    let chosen =
        view.declaration(call.name).and_then(|declared| items.iter().position(|item| item.name.span == declared));
    // The checker's choice may be of the arguments so far, with no room for the one being typed.
    let fits = |&at: &usize| signatures[at].parameter_of(&call).is_some();
    let active = chosen.into_iter().chain(0..signatures.len()).find(fits).or(chosen).unwrap_or(0);
    let signatures: Vec<_> = signatures.into_iter().map(|signature| signature.information(&call)).collect();
    Some(SignatureHelp {
        active_signature: Some(active as u32),
        active_parameter: signatures[active].active_parameter,
        signatures,
    })
}

impl Signature {
    fn of(item: &Item) -> Self {
        let head = item.signature.rfind(&format!(" {}(", item.name.text)).map_or("", |at| &item.signature[..at]);
        let parameter = |it: &Item| (it.name.text.clone(), it.signature.clone(), it.doc.clone());
        let head = format!("{head} {}", item.name.text).trim_start().to_owned();
        Self { head, tail: "", doc: item.doc.clone(), parameters: item.members.iter().map(parameter).collect() }
    }

    fn built_in(name: &str) -> Vec<Self> {
        let form = |parameters: &[&str], tail, doc: Option<&str>| {
            let parameter = |written: &&str| {
                (written.split_once(" = ").map_or(*written, |(name, _)| name).to_owned(), (*written).to_owned(), None)
            };
            let parameters = parameters.iter().map(parameter).collect();
            Self { head: name.to_owned(), tail, doc: doc.map(str::to_owned), parameters }
        };
        let folds = FOLDS.iter().filter(|it| it.0 == name).map(|it| form(&[it.1], CLAUSES, Some(it.2)));
        let others = FORMS.iter().filter(|it| it.0 == name).map(|it| form(it.1, "", Some(it.2)));
        let fixed = lusine_compiler::built_in_parameters(name).map(|parameters| form(parameters, "", None));
        folds.chain(others).chain(fixed).collect()
    }

    fn parameter_of(&self, call: &OpenCall) -> Option<usize> {
        match &call.named {
            Some(named) => self.parameters.iter().position(|(name, ..)| name == named),
            None if call.argument < self.parameters.len() => Some(call.argument),
            None => self.parameters.iter().position(|(name, ..)| name == MORE),
        }
    }

    fn information(self, call: &OpenCall) -> SignatureInformation {
        // One past the last marks none.
        let active_parameter = Some(self.parameter_of(call).unwrap_or(self.parameters.len()) as u32);
        let (mut label, mut parameters) = (format!("{}(", self.head), Vec::new());
        for (_, declared, doc) in self.parameters {
            label += if parameters.is_empty() { "" } else { ", " };
            let start = label.encode_utf16().count() as u32;
            label += &declared;
            let offsets = ParameterLabel::LabelOffsets([start, label.encode_utf16().count() as u32]);
            parameters.push(ParameterInformation { label: offsets, documentation: documentation(doc) });
        }
        let (label, documentation) = (label + ")" + self.tail, documentation(self.doc));
        SignatureInformation { label, documentation, parameters: Some(parameters), active_parameter }
    }
}
