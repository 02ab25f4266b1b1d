//! The version of an add-on in which to adopt it.

use super::adopt::list_images;
use crate::k8s::object::StoredObject;

/// The versions of an add-on that fit a cluster.
#[derive(Debug, Default)]
pub struct Versions {
    /// The newest first.
    pub all: Vec<String>,
    pub default: Option<String>,
}

impl Versions {
    /// The one that `objects` run, so that the adoption is no upgrade as well. Else the default.
    pub fn for_adopting(&self, objects: &[StoredObject]) -> Option<String> {
        let main_images = objects
            .iter()
            .filter_map(|stored| list_images(stored).into_iter().next());
        let images: Vec<_> = main_images.map(|(_, image)| image).collect();
        let is_running = |version: &&String| {
            let mut tags = images.iter().filter_map(|image| parse_tag(image));
            tags.any(|tag| parse_release(tag) == parse_release(version))
        };
        let running = self.all.iter().find(is_running);
        running.or(self.default.as_ref()).cloned()
    }
}

fn parse_tag(image: &str) -> Option<&str> {
    let without_digest = image.split('@').next()?;
    Some(without_digest.rsplit_once(':')?.1)
}

/// `1.19.0` for both `v1.19.0-eksbuild.1` and `v1.19.0-minimal`.
fn parse_release(version: &str) -> Option<&str> {
    version.trim_start_matches('v').split('-').next()
}
