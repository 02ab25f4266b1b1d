//! The pages that the records are stored in, and which record goes into which.
//!
//! A record stays in its page, so a change rewrites only that. A new record goes into the first page
//! with room, and a page that outgrows its limit is halved. Once records have gone, the emptiest pages
//! are moved into the room that the others have, and deleted. Pages that are 60%, 30% and 10% full
//! thus become two, at 70% and 30%.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::StoredDocument;
use crate::ledger::{Record, Records};

/// Compressed. As base64 that is 43 KiB, which is all that a change of one object then writes.
pub const LARGEST_PAGE_BYTES: usize = 32 * 1024;
/// Records that are much alike compress to nearly nothing, and still take time to write.
pub const MOST_RECORDS_IN_PAGE: usize = 128;
/// Every record is taken to need at least this, so that one measure covers both limits.
const SMALLEST_RECORD_BYTES: usize = LARGEST_PAGE_BYTES / MOST_RECORDS_IN_PAGE;
/// A page is filled only up to here, so that its records have room to grow.
const FULL_PAGE_BYTES: usize = LARGEST_PAGE_BYTES * 3 / 4;

const PREFIX: &str = "fieldguard-ledger-";
const BEFORE_SUFFIX: &str = "-page-";

/// Names one page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct PageId {
    /// Zero, except for a page that keeps its name from format 2, such as `fieldguard-ledger-3-page-1`.
    suffix: u32,
    number: u32,
}

/// The pages as they were last read or written.
pub type Pages = BTreeMap<PageId, StoredDocument<Records>>;

impl PageId {
    pub fn name(self) -> String {
        match self.suffix {
            0 => format!("{PREFIX}{}", self.number),
            suffix => format!("{PREFIX}{}{BEFORE_SUFFIX}{suffix}", self.number),
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let rest = name.strip_prefix(PREFIX)?;
        let (number, suffix) = rest.split_once(BEFORE_SUFFIX).unwrap_or((rest, "0"));
        let page = Self {
            number: number.parse().ok()?,
            suffix: suffix.parse().ok()?,
        };
        (page.name() == name).then_some(page)
    }

    /// The first name that is not in use.
    pub fn first_free(pages: &Pages) -> Self {
        let mut id = Self::default();
        while pages.contains_key(&id) {
            id.number += 1;
        }
        id
    }

    /// Format 2 has no index, but numbers the further pages of a shard without a gap.
    pub(super) fn previous_in_format_2(self) -> Option<Self> {
        Some(Self {
            suffix: self.suffix.checked_sub(1)?,
            ..self
        })
    }
}

/// What must be written for the pages to hold exactly some records. Sizes are estimates, so any of
/// these may still be too much for one page.
#[derive(Default)]
pub struct Placement {
    pub new_pages: Vec<Records>,
    pub changed_pages: BTreeMap<PageId, Records>,
    /// The pages to delete once the others are written.
    pub unused_pages: Vec<PageId>,
}

/// One page while its new content is worked out.
#[derive(Default)]
struct Draft {
    /// None for a new page.
    id: Option<PageId>,
    records: Records,
    estimated_bytes: usize,
    must_be_written: bool,
    has_shrunk: bool,
}

impl Placement {
    pub fn new(pages: &Pages, wanted: &Records) -> Self {
        let mut placed: HashSet<&str> = HashSet::new();
        let mut drafts: Vec<Draft> = pages
            .iter()
            .map(|(id, page)| Draft::new(*id, page, wanted, &mut placed))
            .collect();
        let total_bytes: usize = drafts.iter().map(|draft| draft.estimated_bytes).sum();
        let usual_bytes = (total_bytes / placed.len().max(1)).max(SMALLEST_RECORD_BYTES);
        let unplaced = wanted
            .iter()
            .filter(|(uid, _)| !placed.contains(uid.as_str()));
        add_records(&mut drafts, unplaced, usual_bytes);
        // A wrong estimate may cause a split, which must not start this again.
        if drafts.iter().any(|draft| draft.has_shrunk) {
            compact(&mut drafts);
        }

        let mut placement = Self::default();
        for draft in drafts {
            match draft.id {
                id if draft.records.is_empty() => placement.unused_pages.extend(id),
                Some(id) if draft.must_be_written => {
                    _ = placement.changed_pages.insert(id, draft.records)
                }
                Some(_) => {}
                None => placement.new_pages.push(draft.records),
            }
        }
        placement
    }
}

/// Puts each record into the first page with room for `bytes`, or else into a new one.
fn add_records<'r>(
    drafts: &mut Vec<Draft>,
    records: impl Iterator<Item = (&'r String, &'r Arc<Record>)>,
    bytes: usize,
) {
    let mut position = 0;
    for (uid, record) in records {
        while drafts
            .get(position)
            .is_some_and(|draft| draft.room_for(bytes) == 0)
        {
            position += 1;
        }
        if position == drafts.len() {
            drafts.push(Draft::default());
        }
        let draft = &mut drafts[position];
        draft.records.insert(uid.clone(), record.clone());
        draft.estimated_bytes += bytes;
        draft.must_be_written = true;
    }
}

/// Empties the emptiest pages, for as long as the others have room for their records.
fn compact(drafts: &mut Vec<Draft>) {
    drafts.sort_by_key(|draft| Reverse(draft.estimated_bytes));
    let first_empty = drafts.partition_point(|draft| !draft.records.is_empty());
    let mut emptied = drafts.split_off(first_empty);
    while let Some(mut emptiest) = drafts.pop() {
        let bytes = emptiest.estimated_bytes / emptiest.records.len();
        let mut room = 0;
        let fits = drafts.iter().any(|draft| {
            room += draft.room_for(bytes);
            room >= emptiest.records.len()
        });
        if !fits {
            drafts.push(emptiest);
            break;
        }
        add_records(drafts, std::mem::take(&mut emptiest.records).iter(), bytes);
        emptied.push(emptiest);
    }
    drafts.append(&mut emptied);
}

impl Draft {
    /// Keeps those of the page's records that are still wanted and not `placed` yet, as they are now.
    fn new<'p>(
        id: PageId,
        page: &'p StoredDocument<Records>,
        wanted: &Records,
        placed: &mut HashSet<&'p str>,
    ) -> Self {
        let stored_count = page.intact().map_or(0, Records::len);
        let mut draft = Self {
            id: Some(id),
            must_be_written: page.version.is_old,
            // A ledger of an old format may be bloated, so it is compacted.
            has_shrunk: page.version.is_old,
            ..Self::default()
        };
        for (uid, old) in page.intact().into_iter().flatten() {
            if let Some(new) = wanted.get(uid).filter(|_| placed.insert(uid)) {
                draft.must_be_written |= !Arc::ptr_eq(new, old) && new != old;
                draft.records.insert(uid.clone(), new.clone());
            } else {
                draft.must_be_written = true;
                draft.has_shrunk = true;
            }
        }
        let stored_bytes = page.version.compressed_bytes;
        let is_too_large = stored_bytes > LARGEST_PAGE_BYTES || stored_count > MOST_RECORDS_IN_PAGE;
        draft.must_be_written |= is_too_large && stored_count > 1;
        let record_bytes = (stored_bytes / stored_count.max(1)).max(SMALLEST_RECORD_BYTES);
        draft.estimated_bytes = record_bytes * draft.records.len();
        draft
    }

    /// How many more records of this size it takes. An empty page takes one of any size.
    fn room_for(&self, bytes: usize) -> usize {
        let room = FULL_PAGE_BYTES.saturating_sub(self.estimated_bytes) / bytes;
        room.max(self.records.is_empty().into())
    }
}

pub fn halve(mut records: Records) -> [Records; 2] {
    let middle = records.keys().nth(records.len() / 2).cloned();
    let second = records.split_off(&middle.unwrap_or_default());
    [records, second]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::object::ObjectRef;
    use crate::sources::cluster::store::{Content, StoredVersion};

    /// A record for each letter, which is its UID. A capital letter is a changed record.
    fn records(letters: &str) -> Records {
        let record = |letter: char| Record {
            object: ObjectRef::config_map("default", &letter.to_string()),
            baselines: Box::default(),
            edits: Box::default(),
        };
        let letters = letters.chars();
        letters
            .map(|letter| (letter.to_lowercase().to_string(), Arc::new(record(letter))))
            .collect()
    }

    /// A page is full with three of these records.
    fn stored(pages: &[&str]) -> Pages {
        let mut stored = Pages::new();
        for letters in pages {
            let version = StoredVersion {
                resource_version: Some("1".to_owned()),
                compressed_bytes: letters.len() * FULL_PAGE_BYTES / 3,
                ..StoredVersion::default()
            };
            let content = Content::Intact(records(letters));
            stored.insert(
                PageId::first_free(&stored),
                StoredDocument { content, version },
            );
        }
        stored
    }

    #[test]
    fn the_pages_follow_the_records_with_few_writes() {
        for (pages, wanted, expected) in [
            (&["a", "b"][..], "ab", ""),
            (&["a", "b"], "aB", "1:b"),
            (&["abc", "d"], "abcde", "1:de"),
            (&["abc"], "abcdefg", "new:def new:g"),
            (&["abc", "d"], "abc", "delete:1"),
            (&["abc", "def", "ghi"], "abdeg", "0:abg 1:de delete:2"),
            (&["abc", "def"], "abcde", "1:de"),
            (&["abc", "a", ""], "abc", "delete:1 delete:2"),
        ] {
            let placement = Placement::new(&stored(pages), &records(wanted));
            let uids = |records: &Records| records.keys().cloned().collect::<String>();
            let new = placement
                .new_pages
                .iter()
                .map(|page| format!("new:{}", uids(page)));
            let changed = placement
                .changed_pages
                .iter()
                .map(|(id, page)| format!("{}:{}", id.number, uids(page)));
            let unused = placement
                .unused_pages
                .iter()
                .map(|id| format!("delete:{}", id.number));
            let writes: Vec<String> = new.chain(changed).chain(unused).collect();
            assert_eq!(writes.join(" "), expected, "{pages:?} to {wanted}");
        }
    }

    #[test]
    fn only_a_pages_own_name_is_taken_for_one() {
        let parse = |ending: &str| PageId::parse(&format!("{PREFIX}{ending}"));
        for ending in ["0", "17", "3-page-12"] {
            assert!(parse(ending).is_some(), "{ending}");
        }
        for ending in [
            "auth",
            "0-damaged",
            "0-page-0",
            "0-page-01",
            "0-0123456789-1",
        ] {
            assert_eq!(parse(ending), None);
        }
    }
}
