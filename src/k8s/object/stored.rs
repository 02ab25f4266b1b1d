//! An object that outlives the response or file that it came in.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::{Object, ObjectRef, Unreadable};
use crate::text::json::Document;

/// An object kept as JSON text, which is smaller than any tree of it.
#[derive(Debug, Clone)]
pub struct StoredObject {
    pub target: ObjectRef,
    pub json: Arc<str>,
}

impl StoredObject {
    /// Parses the text and lends the object to `read`.
    pub fn with_object<T>(
        &self,
        read: impl FnOnce(&Object) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        let parse_and_read = || {
            let document = Document::parse(&self.json)?;
            read(&Object::read(document.root())?)
        };
        // One object must not end a watch, or a scan of many clusters.
        catch_unwind(AssertUnwindSafe(parse_and_read)).unwrap_or(Err(Unreadable::Internal))
    }
}
