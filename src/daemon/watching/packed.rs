//! An object's text, compressed. The guard keeps every guarded object, and reads few of them again.

use std::sync::Arc;

use crate::k8s::object::{ObjectRef, StoredObject};
use crate::text::deflated::Deflated;

/// One version of an object. A clone shares all with the original.
#[derive(Clone)]
pub struct PackedObject(Arc<Packed>);

/// What the clones share.
struct Packed {
    target: ObjectRef,
    json: Deflated,
}

impl PackedObject {
    pub fn new(stored: &StoredObject) -> Self {
        Self(Arc::new(Packed {
            target: stored.target.clone(),
            json: Deflated::new(&stored.json),
        }))
    }

    pub fn target(&self) -> &ObjectRef {
        &self.0.target
    }

    pub fn unpack(&self) -> StoredObject {
        StoredObject {
            target: self.0.target.clone(),
            json: self.0.json.text().into(),
        }
    }
}
