//! The ways in which the text of aws-auth is not what its author meant.

use std::fmt;

use super::arn::ArnError;
use crate::policy::AuthKey;
use crate::policy::rule::Rule;
use crate::text::yaml::Position;
use crate::text::yaml::go::GoType;

/// One fault, and where it is.
#[derive(Debug, Clone)]
pub struct Problem {
    /// The data key, which may be a misspelt one.
    pub key: String,
    /// Within that key's text. None for a fault of the key itself.
    pub at: Option<Position>,
    /// The ARN of the mapping that is affected, as written.
    pub arn: Option<String>,
    pub kind: ProblemKind,
    /// The text at fault, in a form that quoting, order and layout do not change.
    content: String,
}

/// What is wrong.
#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
pub enum ProblemKind {
    /// The authenticator does not read the key at all.
    MisspeltKey {
        meant: AuthKey,
    },
    InBinaryData,
    /// The authenticator gives up on the key's text, and so has none of its mappings.
    KeyLost(LossCause),
    /// The authenticator stops at the end of the first list, with no error.
    RestIgnored,
    /// The authenticator leaves one entry out.
    EntryDropped(DropCause),
    /// The authenticator keeps the mapping, with this part empty.
    WrongType {
        part: EntryPart,
        found: GoType,
    },
    /// Several groups read as this one.
    FoldedGroups(String),
    UnknownField {
        name: String,
        meant: Option<&'static str>,
    },
    /// A field is given twice, or once and then by a merge key. `lost` is its first value, if text.
    FieldReplaced {
        field: &'static str,
        lost: Option<String>,
        by_merge: bool,
    },
    NeverMatches(ArnError),
    /// The ARN, the username or a group is this text, which was never filled in.
    Placeholder {
        text: String,
        /// Whether it is in a node mapping, and no other lets nodes join.
        keeps_nodes_out: bool,
    },
    /// Another entry for the ARN, on this line of this key, takes this one's place.
    Shadowed {
        key: AuthKey,
        line: usize,
        winner: Winner,
        /// Whether the principal has all that this entry would give it, whichever entry wins.
        is_harmless: bool,
    },
    ReservedUsername(String),
    OddName {
        name: String,
        oddity: NameProblem,
    },
    /// A problem that only a file can have, since the API server would refuse or drop it.
    InManifest(ManifestError),
}

/// Why all of a key is lost.
#[derive(Debug, Clone, PartialEq)]
pub enum LossCause {
    /// A syntax error, with the YAML reader's message.
    Syntax(String),
    TooLong {
        limit_bytes: usize,
    },
    MostlyAliases,
    /// The text is not a list. The YAML reader gives a hint if a stray character may be the cause.
    NotAList {
        found: GoType,
        hint: Option<&'static str>,
    },
}

/// Why an entry is left out. `mentioned` is the first thing in it that looks like an ARN.
#[derive(Debug, Clone, PartialEq)]
pub enum DropCause {
    NoArn {
        mentioned: Option<String>,
    },
    ArnAndSso {
        mentioned: Option<String>,
    },
    NotAMap {
        found: GoType,
        mentioned: Option<String>,
    },
    IncompleteSso,
    /// The SSO entry is well formed, but matches only behind an alpha feature gate.
    Sso,
    NotAnAccount {
        found: GoType,
    },
}

/// A part of an entry that must have a certain type. Its name is in SARIF's fingerprints.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
pub enum EntryPart {
    Arn,
    Username,
    Groups,
    OneGroup,
}

/// Which of two entries for one ARN counts.
#[derive(Debug, Clone, PartialEq)]
pub enum Winner {
    /// The other, which has these groups. A long list is cut.
    Other { groups: Vec<String> },
    /// Either may win: the two users differ only in case, and Go's map order decides.
    Random,
}

/// What is odd about a username or a group.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum NameProblem {
    UnknownTemplate,
    /// A stray space, a curly quote or an invisible character.
    Pasted,
    /// The mapping is in `system:nodes`, but this username is no node's.
    NotANode,
}

/// What is wrong with a key in a manifest.
#[derive(Debug, Clone, PartialEq)]
pub enum ManifestError {
    NotText(GoType),
    Repeated { first_line: usize },
    OutsideData,
}

/// The identity of a problem. It is equal in two versions of aws-auth, wherever it stands and however
/// it is quoted.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ProblemKey<'p> {
    key: &'p str,
    mapping_id: Option<String>,
    kind: &'static str,
    content: &'p str,
}

/// SARIF's fingerprints are made of this, so a change to it reopens users' alerts.
impl fmt::Display for ProblemKey<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            key, kind, content, ..
        } = self;
        let mapping_id = self.mapping_id.as_deref().unwrap_or_default();
        write!(formatter, "{key} {mapping_id} {kind} {content}")
    }
}

impl Problem {
    pub(super) fn new(key: &str, kind: ProblemKind) -> Self {
        Self {
            key: key.to_owned(),
            at: None,
            arn: None,
            kind,
            content: String::new(),
        }
    }

    pub(super) fn at(mut self, at: Position) -> Self {
        self.at = Some(at);
        self
    }

    pub(super) fn with_content(mut self, content: String) -> Self {
        self.content = content;
        self
    }

    pub(super) fn in_mapping(mut self, arn: &str) -> Self {
        self.arn = Some(arn.to_owned());
        self
    }

    pub fn rule(&self) -> Rule {
        match self.kind {
            ProblemKind::ReservedUsername(_) => Rule::AwsAuthReserved,
            ProblemKind::EntryDropped(DropCause::Sso)
            | ProblemKind::UnknownField { .. }
            | ProblemKind::NeverMatches(_)
            | ProblemKind::Placeholder {
                keeps_nodes_out: false,
                ..
            }
            | ProblemKind::Shadowed {
                is_harmless: true, ..
            }
            | ProblemKind::OddName { .. } => Rule::AwsAuthSuspect,
            ProblemKind::MisspeltKey { .. }
            | ProblemKind::InBinaryData
            | ProblemKind::KeyLost(_)
            | ProblemKind::RestIgnored
            | ProblemKind::EntryDropped(_)
            | ProblemKind::WrongType { .. }
            | ProblemKind::FoldedGroups(_)
            | ProblemKind::FieldReplaced { .. }
            | ProblemKind::Placeholder { .. }
            | ProblemKind::Shadowed { .. }
            | ProblemKind::InManifest(_) => Rule::AwsAuthInvalid,
        }
    }

    pub fn mapping_id(&self) -> Option<String> {
        self.arn.as_deref().map(str::to_lowercase)
    }

    pub fn identity(&self) -> ProblemKey<'_> {
        ProblemKey {
            key: &self.key,
            mapping_id: self.mapping_id(),
            kind: (&self.kind).into(),
            content: &self.content,
        }
    }

    pub(super) fn place(&self) -> (&str, Option<Position>) {
        (&self.key, self.at)
    }

    pub fn line(&self) -> Option<usize> {
        self.at.map(|at| at.line)
    }

    /// Whether a report of one would say all that there is to say of the other.
    pub fn repeats(&self, other: &Problem) -> bool {
        self.key == other.key
            && self.line() == other.line()
            && self.arn == other.arn
            && self.kind == other.kind
    }
}
