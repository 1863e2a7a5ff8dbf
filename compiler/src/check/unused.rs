//! Warnings for names that nothing uses. A name that starts with `_` is never reported.

use lusine_syntax::tree::{DeclarationKind, Name};
use lusine_syntax::{Diagnostic, Hint};

use super::Checker;
use super::code::BindingKind;
use super::names::{ROOT, is_entry};

fn unused(noun: &str, name: &Name) -> Option<Diagnostic> {
    let warning = Diagnostic::warning(name.span, format!("the {noun} `{}` is never used", name.text));
    let hint = Hint::from(format!("remove it, or name it `_{}` to keep it", name.text));
    (!name.text.starts_with('_')).then(|| warning.hint(hint.fix(name.span, format!("_{}", name.text))))
}

impl Checker<'_> {
    /// Warns of the locals and parameters of a function that has no errors.
    pub(super) fn warn_of_unused_bindings(&mut self) {
        if self.frame.file != ROOT || self.frame.is_copy {
            return;
        }
        let bindings = self.frame.code.bindings.values().filter(|binding| !binding.used);
        self.diagnostics.extend(bindings.filter_map(|binding| match binding.kind {
            BindingKind::Parameter(_)
            | BindingKind::Constant(_)
            | BindingKind::Inout(_)
            | BindingKind::Function(_)
            | BindingKind::Whole(_) => unused("parameter", binding.name),
            BindingKind::Local { .. } | BindingKind::Column(_) => unused("local", binding.name),
            // The grammar asks for these names.
            BindingKind::FoldRow(_) | BindingKind::LoopRow(_) | BindingKind::Counter => None,
        }));
    }

    /// Warns of the declarations of a program that has no errors. The host may use any state, and other files may use
    /// whatever a file without `main` declares.
    pub(super) fn warn_of_unused_items(&mut self) {
        if self.program.main.is_none() {
            return;
        }
        let items = self.names.items.values().filter(|item| item.name.span.file == ROOT && !item.used);
        self.diagnostics.extend(items.filter_map(|item| {
            let noun = match &item.declaration.kind {
                DeclarationKind::Alias { .. } | DeclarationKind::Struct { .. } | DeclarationKind::Enum { .. } => "type",
                DeclarationKind::Function(function) if !is_entry(function) => "function",
                DeclarationKind::Global(global) if global.constant.is_some() => "constant",
                _ => return None,
            };
            unused(noun, item.name)
        }));
    }
}
