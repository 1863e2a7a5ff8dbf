//! Suggestions for misspelt names.

/// Names longer than this get no suggestion, since comparing costs the square of the length.
const LONGEST: usize = 64;

/// The candidate that `name` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (lower, length) = (name.to_lowercase(), name.chars().count());
    let allowed = (length + 1) / 3;
    let alike = |candidate: &&str| *candidate != name && candidate.chars().count().abs_diff(length) <= allowed;
    let distance = |candidate: &str| strsim::osa_distance(&lower, &candidate.to_lowercase());
    let compared = candidates.into_iter().filter(|_| length <= LONGEST).filter(alike);
    let (least, best) = compared.map(|candidate| (distance(candidate), candidate)).min()?;
    (least <= allowed && least < length).then_some(best)
}
