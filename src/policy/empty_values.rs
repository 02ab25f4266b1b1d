//! Keys that are given with an empty or null value, as an unset template variable leaves them.

use super::{Expiry, Ignore, Policy};

/// Returns the place of each such key that makes its entry match nothing, with a slash between steps.
pub(super) fn find(policy: &Policy) -> Vec<String> {
    let mut keys = vec![(
        "namespaces".to_owned(),
        policy.watched_namespaces().is_empty(),
    )];
    for (position, ignore) in policy.ignore.iter().enumerate() {
        for (key, is_empty) in keys_of_ignore(ignore) {
            keys.push((format!("ignore/{position}/{key}"), is_empty));
        }
    }
    for (position, exemption) in policy.exemptions.iter().enumerate() {
        let at = format!("exemptions/{position}");
        keys.push((format!("{at}/rules"), is_empty_list(&exemption.rules)));
        keys.push((
            format!("{at}/expires"),
            exemption.expires.is_some_and(Expiry::is_empty),
        ));
    }
    for (position, owner) in policy.owners.iter().enumerate() {
        keys.push((
            format!("owners/{position}/namespaces"),
            is_empty_list(&owner.namespaces),
        ));
    }
    for (key, pin) in &policy.aws_auth.keys {
        keys.push((
            format!("awsAuth/keys/{key}/managers"),
            is_empty_list(&pin.managers),
        ));
        keys.push((
            format!("awsAuth/keys/{key}/users"),
            is_empty_list(&pin.users),
        ));
    }
    keys.into_iter()
        .filter_map(|(place, is_empty)| is_empty.then_some(place))
        .collect()
}

fn keys_of_ignore(ignore: &Ignore) -> [(&'static str, bool); 7] {
    // An empty list does no harm beside one that names a field.
    let names_no_field = ignore.paths.as_ref().is_none_or(Vec::is_empty)
        && ignore
            .keys
            .iter()
            .chain(&ignore.key_prefixes)
            .all(Vec::is_empty);
    [
        ("kind", ignore.kind.as_deref() == Some("")),
        ("namespace", ignore.namespace.as_deref() == Some("")),
        ("name", ignore.name.as_deref() == Some("")),
        ("paths", names_no_field && ignore.paths.is_some()),
        ("keys", names_no_field && ignore.keys.is_some()),
        (
            "keyPrefixes",
            names_no_field && ignore.key_prefixes.is_some(),
        ),
        ("expires", ignore.expires.is_some_and(Expiry::is_empty)),
    ]
}

fn is_empty_list<T>(list: &Option<Vec<T>>) -> bool {
    list.as_ref().is_some_and(Vec::is_empty)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::addons::Catalogue;
    use crate::k8s::fieldpath::Path;
    use crate::k8s::object::ObjectRef;
    use crate::k8s::write::User;
    use crate::policy::AuthKey;
    use crate::policy::rule::Rule;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    /// Loads a policy, and checks that lint finds one mistake in it, at this place.
    #[track_caller]
    fn load_with_mistake(source: &str, place: &str) -> Policy {
        let catalogue = Catalogue::built_in();
        let flaws = Policy::lint(source, &catalogue, NOW);
        assert!(
            matches!(&flaws[..], [flaw] if flaw.is_mistake && flaw.message.starts_with(place)),
            "{source}: {flaws:?}"
        );
        Policy::parse(source.as_bytes(), &catalogue).unwrap()
    }

    #[test]
    fn an_ignore_with_an_empty_value_matches_nothing() {
        let cluster_scoped = ObjectRef::config_map("", "aws-auth");
        let label = Path::from_fields(&["metadata", "labels", "team"]);
        let texts = ["kind", "namespace", "name"].map(|key| (key, ["", "null", "''"]));
        let lists = ["paths", "keys"].map(|key| (key, ["", "~", "[]"]));
        let others = [
            ("keyPrefixes", ["", "[]", "['']"]),
            ("expires", ["", "~", "null"]),
        ];
        for (key, values) in texts.into_iter().chain(lists).chain(others) {
            let rest = if key == "kind" {
                "name: aws-auth"
            } else {
                "kind: ConfigMap"
            };
            for value in values {
                let source = format!("ignore:\n- {rest}\n  {key}: {value}\n");
                let policy = load_with_mistake(&source, &format!("ignore.0.{key}"));
                for object in [&ObjectRef::aws_auth(), &cluster_scoped] {
                    assert!(!policy.ignores(object, None, NOW), "{source}");
                    assert!(!policy.ignores(object, Some(&label), NOW), "{source}");
                }
            }
        }
    }

    #[test]
    fn an_empty_list_is_harmless_beside_one_that_names_a_field() {
        let source = "ignore: [{paths: [], keys: [team]}]";
        assert!(Policy::lint(source, &Catalogue::built_in(), NOW).is_empty());
    }

    #[test]
    fn an_exemption_an_owner_or_a_pin_with_an_empty_value_matches_nothing() {
        for value in ["null", "[]"] {
            let source = format!("exemptions: [{{users: [ci], rules: {value}}}]");
            let policy = load_with_mistake(&source, "exemptions.0.rules");
            assert!(!policy.exempts(&User::named("ci"), Rule::OwnedField, NOW));

            let source = format!("owners: [{{preset: flux, namespaces: {value}}}]");
            let policy = load_with_mistake(&source, "owners.0.namespaces");
            assert_eq!(policy.owners_in("shop").count(), 1, "only EKS is left");

            let source =
                format!("awsAuth: {{keys: {{mapRoles: {{managers: [a], users: {value}}}}}}}");
            let policy = load_with_mistake(&source, "awsAuth.keys.mapRoles.users");
            assert_eq!(policy.aws_auth.pin(AuthKey::Roles), None);
        }
        let policy = load_with_mistake(
            "exemptions: [{users: [ci], expires: }]",
            "exemptions.0.expires",
        );
        assert!(!policy.exempts(&User::named("ci"), Rule::OwnedField, NOW));
    }

    #[test]
    fn a_policy_with_no_namespace_is_a_mistake_that_forgets_nothing() {
        let policy = load_with_mistake("namespaces: []", "namespaces");
        assert!(policy.may_watch(&ObjectRef::aws_auth()));
    }
}
