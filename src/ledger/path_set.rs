//! Some paths of one object.

use serde::{Deserialize, Serialize};

use crate::k8s::fieldpath::{Path, Set, SetCursor};
use crate::text::json::Document;

const DEEPEST_PATH: usize = 256;

/// Stored as a list, and kept as `FieldsV1` text. An adopted object has dozens, which as [`Path`]s
/// take ten times the memory of the object itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Path>", into = "Vec<Path>")]
pub(super) struct PathSet(Option<Box<str>>);

impl PathSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.read(|set| Some(SetCursor::new(set).holds(path))) == Some(true)
    }

    pub fn to_vec(&self) -> Vec<Path> {
        let members = self.read(|set| set.members().ok()).unwrap_or_default();
        members.into_iter().map(|member| member.path).collect()
    }

    fn read<T>(&self, read: impl FnOnce(Set) -> Option<T>) -> Option<T> {
        let document = Document::parse(self.0.as_ref()?).ok()?;
        read(Set::new(document.root()).ok()?)
    }
}

impl From<Vec<Path>> for PathSet {
    fn from(mut paths: Vec<Path>) -> Self {
        // Building the text recurses, and a stored list may hold anything.
        paths.retain(|path| (1..=DEEPEST_PATH).contains(&path.0.len()));
        Self((!paths.is_empty()).then(|| Set::write(&paths).into()))
    }
}

impl From<PathSet> for Vec<Path> {
    fn from(set: PathSet) -> Self {
        set.to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_exactly_its_paths_even_if_one_is_inside_another() {
        let path = |text: &str| Path::parse(text).unwrap();
        let paths = [r#".a[name="x"].b"#, ".c", ".c.d"].map(path).to_vec();
        let set = PathSet::from(paths.clone());
        assert_eq!(set.to_vec(), paths);
        assert!(set.contains(&path(".c")) && !set.contains(&path(".a")));
        assert!(PathSet::from(Vec::new()).is_empty());
    }
}
