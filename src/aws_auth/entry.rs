//! One entry of `mapRoles` or `mapUsers`, decoded as Go's encoding/json decodes it: names match in
//! any case, a value of the wrong type is left empty, and the entry stays.

use std::collections::HashMap;

use libyaml_safer::ScalarStyle;

use super::arn;
use super::mapping::Mapping;
use super::problem::{DropCause, EntryPart, Problem, ProblemKind};
use crate::policy::AuthKey;
use crate::text::spelling::nearest_within;
use crate::text::yaml::Node;
use crate::text::yaml::go::{self, Field, Fields, GoType, fingerprint, fold, resolve_type};

const LONGEST_PERMISSION_SET_NAME: usize = 32;

pub fn arn_field(key: AuthKey) -> &'static str {
    if key == AuthKey::Roles {
        "rolearn"
    } else {
        "userarn"
    }
}

/// The fields that make a mapping, the ARN first.
pub fn entry_fields(key: AuthKey) -> [&'static str; 3] {
    [arn_field(key), "username", "groups"]
}

/// An entry that the authenticator keeps, perhaps not as it was meant.
pub(super) struct Entry {
    pub mapping: Mapping,
    pub problems: Vec<Problem>,
}

pub(super) fn read(key: AuthKey, node: &Node) -> Result<Entry, DropCause> {
    let mentioned = || first_arn(node).map(str::to_owned);
    let found = resolve_type(node);
    if found != GoType::Map {
        return Err(DropCause::NotAMap {
            found,
            mentioned: mentioned(),
        });
    }
    let mut entry = Entry {
        mapping: Mapping::new(key, String::new(), node.at),
        problems: Vec::new(),
    };
    let sso = entry.decode_fields(node);
    let has_arn = !entry.mapping.arn.is_empty();
    match sso {
        None if has_arn => Ok(entry.with_arn_in_problems()),
        None => Err(DropCause::NoArn {
            mentioned: mentioned(),
        }),
        Some(_) if has_arn => Err(DropCause::ArnAndSso {
            mentioned: mentioned(),
        }),
        Some(sso) if is_complete_sso(sso) => Err(DropCause::Sso),
        Some(_) => Err(DropCause::IncompleteSso),
    }
}

fn first_arn(node: &Node) -> Option<&str> {
    if let Some(text) = node.text() {
        return text.starts_with("arn:").then_some(text);
    }
    let values = node.entries().iter().map(|(_, value)| value);
    node.items()
        .iter()
        .chain(values)
        .find_map(|child| first_arn(child))
}

fn is_complete_sso(sso: &Node) -> bool {
    let fields = Fields::new(sso).winners;
    let text_at = |wanted: &str| {
        let last = fields.iter().rfind(|(name, field)| {
            fold(name) == wanted && resolve_type(field.value) == GoType::Text
        });
        last.and_then(|(_, field)| field.value.text())
            .unwrap_or_default()
    };
    let name = text_at("permissionsetname");
    let partition = text_at("partition");
    arn::is_account(text_at("accountid"))
        && arn::is_name(name)
        && name.len() <= LONGEST_PERMISSION_SET_NAME
        && (partition.is_empty() || arn::PARTITIONS.contains(&partition))
}

impl Entry {
    /// Fills the mapping in. Returns the value of `sso`, if it is a role's entry and has one.
    fn decode_fields<'n>(&mut self, map: &'n Node) -> Option<&'n Node> {
        let key = self.mapping.key;
        let fields = Fields::new(map);
        let mut replaced = fields.replaced;
        let mut decoded: HashMap<String, Field> = HashMap::new();
        let mut sso = None;
        for (name, field) in fields.winners {
            let folded_name = fold(&name);
            match folded_name.as_str() {
                "username" => self.decode_username(field.value),
                "groups" => self.decode_groups(field.value),
                "sso" if key == AuthKey::Roles => sso = Some(field.value),
                "userid" => continue,
                other if other == arn_field(key) => self.decode_arn(field.value),
                _ => {
                    self.report_unknown_field(&name, field.key);
                    continue;
                }
            }
            // Two spellings are two fields to YAML, and one to the JSON decoder.
            if let Some(earlier) = decoded.insert(folded_name, field) {
                replaced.push((earlier, field));
            }
        }
        self.report_replaced_field(&replaced);
        sso.filter(|sso| resolve_type(sso) != GoType::Null)
    }

    fn decode_arn(&mut self, node: &Node) {
        if let Some(arn) = self.decode_text(EntryPart::Arn, node) {
            self.mapping.arn = arn;
        }
    }

    fn decode_username(&mut self, node: &Node) {
        if let Some(username) = self.decode_text(EntryPart::Username, node) {
            self.mapping.username = username;
        }
    }

    fn decode_groups(&mut self, node: &Node) {
        if !matches!(resolve_type(node), GoType::List | GoType::Null) {
            return self.report_wrong_type(EntryPart::Groups, node);
        }
        self.mapping.groups.clear();
        for item in node.items() {
            let group = self
                .decode_text(EntryPart::OneGroup, item)
                .unwrap_or_default();
            if is_several_groups(&group, item) {
                self.report(
                    ProblemKind::FoldedGroups(group.clone()),
                    item,
                    group.clone(),
                );
            }
            if !group.is_empty() {
                self.mapping.groups.insert(group);
            }
        }
    }

    fn decode_text(&mut self, part: EntryPart, node: &Node) -> Option<String> {
        match resolve_type(node) {
            GoType::Text => go::to_text(node).map(String::from),
            GoType::Null => None,
            _ => {
                self.report_wrong_type(part, node);
                None
            }
        }
    }

    fn report(&mut self, kind: ProblemKind, node: &Node, content: String) {
        let problem = Problem::new(self.mapping.key.name(), kind);
        self.problems
            .push(problem.at(node.at).with_content(content));
    }

    fn report_wrong_type(&mut self, part: EntryPart, node: &Node) {
        let found = resolve_type(node);
        let content = format!("{part} {}", fingerprint(node));
        self.report(ProblemKind::WrongType { part, found }, node, content);
    }

    fn report_unknown_field(&mut self, name: &str, key: &Node) {
        let kind = ProblemKind::UnknownField {
            name: name.to_owned(),
            meant: nearest_within(2, name, entry_fields(self.mapping.key)),
        };
        self.report(kind, key, fold(name));
    }

    /// Reports only one, the ARN if it is among them, since a forgotten dash repeats every field.
    fn report_replaced_field(&mut self, replaced: &[(Field, Field)]) {
        for field in entry_fields(self.mapping.key) {
            let lost_a_value = |(earlier, later): &&(Field, Field)| {
                fold(earlier.key.text().unwrap_or_default()) == field
                    && fingerprint(earlier.value) != fingerprint(later.value)
            };
            let Some((earlier, later)) = replaced.iter().find(lost_a_value) else {
                continue;
            };
            let kind = ProblemKind::FieldReplaced {
                field,
                lost: earlier.value.text().map(str::to_owned),
                by_merge: later.is_merged,
            };
            // A merged field stands in some other entry.
            let culprit = if later.is_merged {
                earlier.key
            } else {
                later.key
            };
            return self.report(
                kind,
                culprit,
                format!("{field} {}", fingerprint(earlier.value)),
            );
        }
    }

    /// The ARN is known only once every field is decoded.
    fn with_arn_in_problems(self) -> Self {
        let Self { mapping, problems } = self;
        let with_arn = |problem: Problem| problem.in_mapping(&mapping.arn);
        let problems = problems.into_iter().map(with_arn).collect();
        Self { mapping, problems }
    }
}

/// A dash that is indented too far continues the group above it, as plain text.
fn is_several_groups(group: &str, node: &Node) -> bool {
    let was_folded = node
        .scalar()
        .is_some_and(|scalar| scalar.spans_lines && scalar.style == ScalarStyle::Plain);
    group.contains(" - system:") || (was_folded && group.contains(" - "))
}
