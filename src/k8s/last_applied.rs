//! The manifest that a client-side apply leaves in an annotation.
//!
//! Such an apply is an Update, so its manager also holds all that the API server filled in. Only
//! the manifest tells those fields from the ones that somebody chose.

use super::fieldpath::{Cursor, Element, Path, Slot};
use super::object::{Holders, LAST_APPLIED, ManagedFieldsEntry, Object};
use super::server;
use crate::text::json::Document;

const ANNOTATION: [&str; 3] = ["metadata", "annotations", LAST_APPLIED];

/// The manifest that one manager last applied to an object.
pub struct LastApplied(Document<'static>);

/// Looks up many paths in a [`LastApplied`].
pub struct ManifestCursor<'m>(Cursor<'m>);

pub fn annotation_path() -> Path {
    Path::from_fields(&ANNOTATION)
}

impl LastApplied {
    /// None unless the annotation is this manager's own. Anyone's `kubectl apply` replaces it.
    pub fn new(entry: &ManagedFieldsEntry, object: &Object) -> Option<Self> {
        if entry.is_apply || !Holders::new([entry]).hold(&annotation_path()) {
            return None;
        }
        Self::parse(&object.annotation(LAST_APPLIED)?)
    }

    fn parse(text: &str) -> Option<Self> {
        let manifest = Document::parse(text).ok()?.into_owned();
        let is_object = manifest.root().is_object();
        is_object.then_some(Self(manifest))
    }

    /// The manifest with its values as the API server stores them in `object`, such as `100m` for
    /// `0.1`. It has defaults in it too.
    pub fn as_stored_in(&self, object: &Object) -> Option<Self> {
        let manifest = serde_json::from_str(self.0.root().raw()).ok()?;
        let stored = serde_json::from_str(object.json.raw()).ok()?;
        Self::parse(&server::stored_form(manifest, &stored).to_string())
    }

    pub fn cursor(&self) -> ManifestCursor<'_> {
        ManifestCursor(Cursor::new(self.0.root()))
    }
}

impl<'m> ManifestCursor<'m> {
    pub fn at(&mut self, path: &Path) -> Slot<'m> {
        match self.0.at(path) {
            Slot::Absent => self.0.at(&without_default_protocol(path)),
            found => found,
        }
    }

    /// The annotation is not in its own manifest, but the next apply needs it.
    pub fn leaves_out(&mut self, path: &Path) -> bool {
        self.at(path).is_absent() && !annotation_path().starts_with(path)
    }
}

/// A port's key has a protocol even if the manifest gives none. A lookup takes that for empty.
fn without_default_protocol(path: &Path) -> Path {
    let mut path = path.clone();
    for element in &mut path.0 {
        let Element::Key(key) = element else { continue };
        for (name, value) in key {
            if name == "protocol" && value == r#""TCP""# {
                *value = r#""""#.to_owned();
            }
        }
    }
    path
}
