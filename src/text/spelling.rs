//! Finding the word that a misspelt one was meant to be.

use super::printable::shorten;

/// Nothing longer is a slip of any known word, and the comparison takes quadratic time.
const LONGEST_WORD: usize = 64;

/// The candidate that is closest to `word`, however far. Letter case does not count.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_within(usize::MAX, word, candidates)
}

/// The closest candidate, if it is at most this many edits away.
pub fn nearest_within<'a>(
    edits: usize,
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = shorten(word, LONGEST_WORD).to_lowercase();
    let distance = |candidate: &&str| strsim::osa_distance(&word, &candidate.to_lowercase());
    let closest = candidates.into_iter().min_by_key(distance)?;
    (distance(&closest) <= edits).then_some(closest)
}
