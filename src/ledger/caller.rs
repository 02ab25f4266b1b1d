//! Who is behind a row of the tally.
//!
//! With an access entry, an assumed role's username ends in the name of its session, and a pipeline
//! has a new one for each run. All are one caller, named as an exemption for all would name them.

use serde::{Deserialize, Serialize};

use crate::k8s::write::User;
use crate::text::printable::brief;

const ANY_SESSION: &str = "*";
/// Past this many, they are no longer told apart.
const MOST_SESSIONS: usize = 8;
const MOST_GROUPS: usize = 32;
const LONGEST_GROUP: usize = 128;

/// What an exemption can go by, besides the caller's name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallerDetails {
    /// The caller's groups, as of the latest finding.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    groups: Vec<String>,
    /// The sessions of an assumed role, or `*` alone if they are many.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sessions: Vec<String>,
}

/// `arn:aws:sts::111122223333:assumed-role/ci` and `run-1`, if the username is such an ARN.
fn role_and_session(username: &str) -> Option<(&str, &str)> {
    let (role, session) = username.rsplit_once('/')?;
    let is_assumed_role = role.starts_with("arn:") && role.contains(":assumed-role/");
    is_assumed_role.then_some((role, session))
}

/// The username, with `*` for the session of an assumed role.
pub fn caller_name(username: &str) -> String {
    match role_and_session(username) {
        Some((role, _)) => format!("{role}/{ANY_SESSION}"),
        None => username.to_owned(),
    }
}

impl CallerDetails {
    pub fn new(user: &User) -> Self {
        let groups = user.groups.iter().take(MOST_GROUPS);
        let mut details = Self {
            groups: groups.map(|group| brief(group, LONGEST_GROUP)).collect(),
            sessions: Vec::new(),
        };
        details.add_session(&user.name);
        details
    }

    /// Does nothing for a username that has no session.
    pub fn add_session(&mut self, username: &str) {
        if let Some((_, session)) = role_and_session(username) {
            self.push_session(&brief(session, 64));
        }
    }

    fn push_session(&mut self, session: &str) {
        let covers_it = |known: &String| known == session || known == ANY_SESSION;
        if self.sessions.iter().any(covers_it) {
            return;
        }
        if session == ANY_SESSION || self.sessions.len() == MOST_SESSIONS {
            self.sessions = vec![ANY_SESSION.to_owned()];
        } else {
            self.sessions.push(session.to_owned());
        }
    }

    pub(super) fn merge(&mut self, other: Self, is_other_later: bool) {
        for session in &other.sessions {
            self.push_session(session);
        }
        if is_other_later {
            self.groups = other.groups;
        }
    }

    /// Empty if they are many, or the caller has none.
    pub fn named_sessions(&self) -> Vec<String> {
        let named = self
            .sessions
            .iter()
            .filter(|session| *session != ANY_SESSION);
        named.cloned().collect()
    }

    /// Each user that has written as this caller. Where they are too many, the name has a `*`.
    pub fn users<'c>(&'c self, caller: &str) -> Vec<User<'c>> {
        let names = match role_and_session(caller) {
            Some((role, _)) if !self.sessions.is_empty() => {
                let sessions = self.sessions.iter();
                sessions
                    .map(|session| format!("{role}/{session}"))
                    .collect()
            }
            _ => vec![caller.to_owned()],
        };
        let user_named = |name: String| User {
            name: name.into(),
            groups: self
                .groups
                .iter()
                .map(|group| group.as_str().into())
                .collect(),
            ..User::default()
        };
        names.into_iter().map(user_named).collect()
    }
}
