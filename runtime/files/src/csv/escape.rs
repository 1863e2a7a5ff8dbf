//! The apostrophe that keeps a text a text: in a spreadsheet, which would run `=A1`, and in our own reader.

/// Whether a text must be saved with an apostrophe before it.
pub(super) fn is_needed(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_formula = bare.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    is_formula || bare == "null" || bare.trim() != bare || (bare.is_empty() && !text.is_empty())
}

/// The text of a field that was saved with an apostrophe. One that is only a part of the text stays: `'t Gooi`.
pub(super) fn remove(field: &str) -> Option<&str> {
    field.strip_prefix('\'').filter(|text| text.is_empty() || is_needed(text))
}
