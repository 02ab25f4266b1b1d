//! What a follower has to add to the stored ledger. It changes nothing else: the leader sees the same
//! writes, and stores those.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::ledger::{AuthLedger, Record, Records};
use crate::policy::Policy;
use crate::sources::cluster::store::{PageId, Pages};

/// A leader with another policy takes an addition out again each time.
/// One that was only busy listing takes it the second time.
const MOST_TIMES: u8 = 3;

/// How often a follower has stored each thing that it knows.
#[derive(Default)]
pub struct Additions {
    by_uid: HashMap<String, Stored<Arc<Record>>>,
    aws_auth: Stored<AuthLedger>,
}

/// The follower's own version of something, and how often it has added from that.
#[derive(Default)]
struct Stored<T> {
    own: T,
    times: u8,
}

impl Additions {
    /// Returns, for each page, the stored records to which `own` adds something, with the addition.
    pub fn for_stored_records(
        &mut self,
        pages: &Pages,
        own: &Records,
        policy: &Policy,
    ) -> BTreeMap<PageId, Records> {
        self.by_uid
            .retain(|uid, stored| own.get(uid) == Some(&stored.own));
        let mut added: BTreeMap<PageId, Records> = BTreeMap::new();
        for (id, page) in pages {
            for (uid, theirs) in page.intact().into_iter().flatten() {
                let differing = own.get(uid).filter(|own| !Arc::ptr_eq(own, theirs));
                let joined = differing.and_then(|own| theirs.joined_with(own, policy));
                if let Some(joined) = joined.filter(|_| self.may_add(uid)) {
                    added
                        .entry(*id)
                        .or_default()
                        .insert(uid.clone(), Arc::new(joined));
                }
            }
        }
        added
    }

    /// The records that no page has, and that only a witness can have.
    pub fn unstored_orphans(&self, pages: &Pages, own: &Records, policy: &Policy) -> Records {
        let stored = pages.values().filter_map(|page| page.intact());
        let stored_uids: HashSet<&String> = stored.flat_map(Records::keys).collect();
        let is_wanted = |(uid, record): &(&String, &Arc<Record>)| {
            !stored_uids.contains(uid) && record.is_orphan(policy) && self.may_add(uid)
        };
        let orphans = own.iter().filter(is_wanted);
        orphans
            .map(|(uid, record)| (uid.clone(), record.clone()))
            .collect()
    }

    fn may_add(&self, uid: &str) -> bool {
        self.by_uid
            .get(uid)
            .is_none_or(|stored| stored.times < MOST_TIMES)
    }

    pub fn note_records(&mut self, added: &Records, own: &Records) {
        for (uid, own) in added.keys().filter_map(|uid| own.get_key_value(uid)) {
            let first = || Stored {
                own: own.clone(),
                times: 0,
            };
            self.by_uid.entry(uid.clone()).or_insert_with(first).times += 1;
        }
    }

    /// `stored` with what `own` has to add. None if that is nothing.
    pub fn for_aws_auth(&self, stored: &AuthLedger, own: &AuthLedger) -> Option<AuthLedger> {
        let has_given_up = self.aws_auth.own == *own && self.aws_auth.times >= MOST_TIMES;
        let joined = stored.joined_with(own);
        (joined != *stored && !has_given_up).then_some(joined)
    }

    pub fn note_aws_auth(&mut self, own: AuthLedger) {
        if self.aws_auth.own != own {
            self.aws_auth = Stored { own, times: 0 };
        }
        self.aws_auth.times += 1;
    }
}
