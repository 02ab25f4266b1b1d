//! One entry of `mapRoles` or `mapUsers`, decoded as encoding/json decodes it: a value of the wrong type is left
//! empty, and the entry stays.

use std::collections::BTreeSet;

use libyaml_safer::ScalarStyle;

use super::go_yaml::{self, Field, Fields, Kind, fingerprint, fold, kind_of};
use super::{AuthKey, Mapping, Problem, arn};
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::spelling::nearest_within;
use crate::model::yaml::Node;

pub(super) fn arn_field(key: AuthKey) -> &'static str {
    if key == AuthKey::Roles {
        "rolearn"
    } else {
        "userarn"
    }
}

struct Decoder {
    mapping: Mapping,
    problems: Vec<Problem>,
}

pub(super) fn read(key: AuthKey, node: &Node, problems: &mut Vec<Problem>) -> Option<Mapping> {
    let mapping = Mapping {
        key,
        arn: String::new(),
        username: String::new(),
        groups: BTreeSet::new(),
        at: node.at,
    };
    let mut decoder = Decoder {
        mapping,
        problems: Vec::new(),
    };
    let fields = Fields::of(node);
    let mut replaced = fields.replaced;
    let mut seen: Vec<(String, Field)> = Vec::new();
    let mut sso = None;
    for (name, field) in fields.winners {
        let folded = fold(&name);
        match folded.as_str() {
            "username" => {
                decoder.mapping.username = decoder
                    .string("username", field.value)
                    .unwrap_or(decoder.mapping.username)
            }
            "groups" => decoder.groups(field.value),
            "userid" => continue,
            "sso" if key == AuthKey::Roles => {
                sso = Some(field.value).filter(|sso| kind_of(sso) != Kind::Null)
            }
            other if other == arn_field(key) => {
                decoder.mapping.arn = decoder
                    .string(other, field.value)
                    .unwrap_or(decoder.mapping.arn)
            }
            _ => {
                decoder.extra_field(&name, field.key);
                continue;
            }
        }
        replaced.extend(
            seen.iter()
                .rfind(|(earlier, _)| *earlier == folded)
                .map(|(_, earlier)| (*earlier, field)),
        );
        seen.push((folded, field));
    }
    decoder.repeats(&replaced);

    let Decoder {
        mapping,
        problems: found,
    } = decoder;
    if let Some((rule, words)) = why_left_out(node, &mapping, sso) {
        problems.push(
            Problem::new(
                rule,
                key.name(),
                fingerprint(node),
                words.each_ref().map(String::as_str),
            )
            .at(node.at),
        );
        return None;
    }
    let name = mapping.full_name();
    problems.extend(found.into_iter().map(|it| {
        Problem {
            what: format!("{} (entry for {name})", it.what),
            ..it
        }
        .of(&mapping)
    }));
    Some(mapping)
}

fn why_left_out(node: &Node, mapping: &Mapping, sso: Option<&Node>) -> Option<(Rule, [String; 3])> {
    let field = arn_field(mapping.key);
    let dropped = |what: String, fix: &str| {
        Some((
            Rule::AwsAuthInvalid,
            [
                what,
                "the authenticator would drop the entry".to_owned(),
                fix.to_owned(),
            ],
        ))
    };
    let mentioned = || {
        first_arn(node)
            .map(|arn| format!(" for {}", brief(arn, 160)))
            .unwrap_or_default()
    };
    match (kind_of(node), sso) {
        (Kind::Map, None) if !mapping.arn.is_empty() => None,
        (Kind::Map, None) => dropped(
            format!("the entry{} has no {field}", mentioned()),
            "give it one: mapRoles takes `rolearn`, and mapUsers takes `userarn`",
        ),
        (Kind::Map, Some(_)) if !mapping.arn.is_empty() => dropped(
            format!("the entry{} has both rolearn and sso", mentioned()),
            "remove `sso`",
        ),
        (Kind::Map, Some(sso)) => {
            let fix = "map the permission set's role by its ARN, without the path: role/AWSReservedSSO_NAME_ID";
            if !is_valid_sso(sso) {
                return dropped(
                    "`sso` needs a permissionSetName and a quoted 12-digit accountID".to_owned(),
                    fix,
                );
            }
            let words = [
                "an `sso` entry matches only behind an alpha feature gate",
                "it would give nobody access",
                fix,
            ];
            Some((Rule::AwsAuthSuspect, words.map(str::to_owned)))
        }
        (Kind::List, _) => dropped(
            format!("the entry{} is a list inside the list", mentioned()),
            "remove the extra dash; in Terraform, join the lists with concat() or flatten()",
        ),
        (other, _) => dropped(
            format!("the entry{} is {}, not a map", mentioned(), other.name()),
            &format!("write it as `- {field}: ARN`, with username and groups below"),
        ),
    }
}

fn first_arn(node: &Node) -> Option<&str> {
    let mut children = node
        .items()
        .iter()
        .chain(node.entries().iter().map(|(_, value)| value));
    node.text()
        .filter(|text| text.starts_with("arn:"))
        .or_else(|| children.find_map(|child| first_arn(child)))
}

fn is_valid_sso(sso: &Node) -> bool {
    let fields = Fields::of(sso).winners;
    let get = |wanted: &str| {
        let is_it = |(name, field): &(&std::borrow::Cow<str>, &Field)| {
            fold(name) == wanted && kind_of(field.value) == Kind::Text
        };
        fields
            .iter()
            .rfind(is_it)
            .and_then(|(_, field)| field.value.text())
            .unwrap_or_default()
    };
    let (name, partition) = (get("permissionsetname"), get("partition"));
    arn::is_account(get("accountid"))
        && arn::is_name(name)
        && name.len() <= 32
        && (partition.is_empty() || arn::PARTITIONS.contains(&partition))
}

impl Decoder {
    fn report(&mut self, rule: Rule, node: &Node, identity: String, words: [&str; 3]) {
        self.problems
            .push(Problem::new(rule, self.mapping.key.name(), identity, words).at(node.at));
    }

    fn misread(&mut self, field: &str, node: &Node, fix: &str) {
        let what = format!("{field} reads as {}", kind_of(node).name());
        let effect = format!("the authenticator would keep the mapping with {field} empty");
        self.report(
            Rule::AwsAuthInvalid,
            node,
            format!("{field} {}", fingerprint(node)),
            [&what, &effect, fix],
        );
    }

    fn string(&mut self, field: &str, node: &Node) -> Option<String> {
        match kind_of(node) {
            Kind::Text => return go_yaml::text_of(node).map(Into::into),
            Kind::Null => {}
            Kind::Map => self.misread(
                field,
                node,
                "remove the space after the colon, or put the value in quotes",
            ),
            Kind::List => self.misread(field, node, "give one value, not a list"),
            _ => self.misread(field, node, "put the value in quotes"),
        }
        None
    }

    fn groups(&mut self, node: &Node) {
        if !matches!(kind_of(node), Kind::List | Kind::Null) {
            return self.misread(
                "groups",
                node,
                "write groups as a list, each on a line that starts with `- `",
            );
        }
        self.mapping.groups.clear();
        for item in node.items() {
            let Some(group) = self
                .string("a group", item)
                .filter(|group| !group.is_empty())
            else {
                continue;
            };
            let folded = item
                .scalar()
                .is_some_and(|it| it.spans_lines && it.style == ScalarStyle::Plain);
            if group.contains(" - system:") || (folded && group.contains(" - ")) {
                let what = format!(
                    "a dash indented too far makes one group of {:?}",
                    brief(&group, 80)
                );
                let words = [
                    &*what,
                    "the mapping would get none of those groups",
                    "indent every group's dash alike",
                ];
                self.report(Rule::AwsAuthInvalid, item, format!("folded {group}"), words);
            }
            self.mapping.groups.insert(group);
        }
    }

    fn extra_field(&mut self, name: &str, key: &Node) {
        let known = [arn_field(self.mapping.key), "username", "groups"];
        let fix = match nearest_within(2, name, known) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("remove it; an entry has {}", known.join(", ")),
        };
        let what = format!("unknown field {:?}", brief(name, 40));
        self.report(
            Rule::AwsAuthSuspect,
            key,
            format!("field {}", fold(name)),
            [&what, "the authenticator ignores it", &fix],
        );
    }

    /// Reports one repeat, the ARN's if there is one, since a forgotten dash repeats every field.
    fn repeats(&mut self, replaced: &[(Field, Field)]) {
        let name_of = |field: &Field| fold(field.key.text().unwrap_or_default());
        let wanted = [arn_field(self.mapping.key), "username", "groups"];
        let differing = wanted.iter().find_map(|wanted| {
            let differs = |(earlier, later): &&(Field, Field)| {
                fingerprint(earlier.value) != fingerprint(later.value)
            };
            Some((
                *wanted,
                replaced
                    .iter()
                    .filter(|(earlier, _)| name_of(earlier) == *wanted)
                    .find(differs)?,
            ))
        });
        let Some((name, (earlier, later))) = differing else {
            return;
        };
        let lost = earlier
            .value
            .text()
            .map_or_else(|| format!("the first {name}"), |text| brief(text, 160));
        let effect = format!("{lost} would silently vanish");
        let identity = format!("repeated {name} {}", fingerprint(earlier.value));
        if later.is_merged {
            let what = format!("`<<` comes after {name} and replaces {lost}");
            self.report(
                Rule::AwsAuthInvalid,
                earlier.key,
                identity,
                [&what, &effect, "move `<<` to the top of the entry"],
            );
        } else {
            let what = format!("{name} is given a second time, replacing {lost}");
            self.report(
                Rule::AwsAuthInvalid,
                later.key,
                identity,
                [&what, &effect, "start each mapping with its own `- `"],
            );
        }
    }
}
