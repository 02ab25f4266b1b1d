//! Who last changed a field, going by the versions that the API server has answered with.

use serde_json::Value;

/// The edits so far, each by a user of its own.
#[derive(Default)]
pub struct Writes(Vec<(String, Value, Value)>);

impl Writes {
    pub fn name_next_user(&self) -> String {
        format!("user-{}", self.0.len())
    }

    pub fn add(&mut self, user: String, before: Value, after: Value) {
        self.0.push((user, before, after));
    }

    /// `object` and `path` are a finding's.
    pub fn find_last_to_change(&self, object: &Value, path: &str) -> Option<&str> {
        let is_it = |version: &Value| {
            let metadata = &version["metadata"];
            version["kind"] == object["kind"]
                && metadata["name"] == object["name"]
                && metadata["namespace"].as_str().unwrap_or_default() == object["namespace"]
        };
        let found = self.0.iter().rfind(|(_, before, after)| {
            is_it(after) && list_values(before, path) != list_values(after, path)
        });
        found.map(|(user, ..)| user.as_str())
    }
}

/// All that a printed path leads to. A key may have dots in it.
fn list_values<'v>(value: &'v Value, path: &str) -> Vec<&'v Value> {
    if let Some(rest) = path.strip_prefix('.') {
        let fields = value.as_object().into_iter().flatten();
        let below =
            fields.filter_map(|(name, field)| Some((field, rest.strip_prefix(name.as_str())?)));
        below
            .flat_map(|(field, rest)| list_values(field, rest))
            .collect()
    } else if let Some((selector, rest)) =
        path.strip_prefix('[').and_then(|rest| rest.split_once(']'))
    {
        let has_key = |item: &Value, key: &str| {
            let (name, wanted) = key.split_once('=').unwrap();
            let found = if name.is_empty() { item } else { &item[name] };
            serde_json::from_str::<Value>(wanted).is_ok_and(|wanted| wanted == *found)
        };
        let items = value.as_array().into_iter().flatten();
        items
            .filter(|item| selector.split(',').all(|key| has_key(item, key)))
            .flat_map(|item| list_values(item, rest))
            .collect()
    } else {
        path.is_empty().then_some(value).into_iter().collect()
    }
}
