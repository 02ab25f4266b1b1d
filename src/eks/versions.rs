//! The versions of an add-on that EKS offers.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::addons::Schema;

/// What EKS publishes of some add-ons, as far as a command has asked for it.
#[derive(Debug, Default)]
pub struct Published {
    /// By the add-on's name.
    pub versions: BTreeMap<String, Arc<Versions>>,
    /// By the add-on's name and version. A version whose schema cannot be used has none.
    pub schemas: BTreeMap<(String, String), Arc<Schema>>,
}

impl Published {
    pub fn find_schema(&self, addon: &str, version: &str) -> Option<&Arc<Schema>> {
        self.schemas.get(&(addon.to_owned(), version.to_owned()))
    }
}

/// All the versions of one add-on, the newest first.
#[derive(Debug, Default)]
pub struct Versions(Vec<AddonVersion>);

/// One version of an add-on.
#[derive(Debug)]
pub struct AddonVersion {
    pub name: String,
    /// The versions of Kubernetes that it runs on.
    pub fits: Vec<String>,
    /// Those for which it is the default.
    pub is_default_for: Vec<String>,
}

impl Versions {
    pub fn new(mut all: Vec<AddonVersion>) -> Self {
        all.sort_by_cached_key(|version| Reverse(parse_version(&version.name)));
        Self(all)
    }

    pub fn find(&self, name: &str) -> Option<&AddonVersion> {
        self.0.iter().find(|version| version.name == name)
    }

    pub fn runs_on(&self, name: &str, kubernetes: &str) -> bool {
        self.list_fitting(kubernetes).any(|fitting| fitting == name)
    }

    /// The names of those that run on this version of Kubernetes.
    pub fn list_fitting(&self, kubernetes: &str) -> impl Iterator<Item = &String> {
        let fitting = self
            .0
            .iter()
            .filter(move |version| version.fits.iter().any(|fit| fit == kubernetes));
        fitting.map(|version| &version.name)
    }

    /// The default for this version of Kubernetes or, if EKS marks none, the newest that fits.
    pub fn find_default(&self, kubernetes: &str) -> Option<&String> {
        let marked = self
            .0
            .iter()
            .find(|version| version.is_default_for.iter().any(|fit| fit == kubernetes));
        marked
            .map(|version| &version.name)
            .or_else(|| self.list_fitting(kubernetes).next())
    }

    /// The one that has any of these images, so that an adoption is no upgrade as well. Else the default.
    pub fn find_for_adopting(&self, images: &[String], kubernetes: &str) -> Option<&String> {
        let is_running = |version: &&String| {
            let mut tags = images.iter().filter_map(|image| parse_tag(image));
            tags.any(|tag| parse_release(tag) == parse_release(version))
        };
        self.list_fitting(kubernetes)
            .find(is_running)
            .or(self.find_default(kubernetes))
    }
}

/// The numbers in a version of an add-on or of Kubernetes, by which versions compare.
pub fn parse_version(version: &str) -> Vec<u64> {
    version
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect()
}

/// `1.35` for that, `v1.35` and `v1.35.2-eks-1`. None for a text that is no version of Kubernetes.
pub fn parse_kubernetes_version(text: &str) -> Option<String> {
    let mut numbers = text
        .trim_start_matches('v')
        .split('.')
        .map(str::parse::<u16>);
    Some(format!(
        "{}.{}",
        numbers.next()?.ok()?,
        numbers.next()?.ok()?
    ))
}

fn parse_tag(image: &str) -> Option<&str> {
    let without_digest = image.split('@').next()?;
    Some(without_digest.rsplit_once(':')?.1)
}

/// `1.19.0` for both `v1.19.0-eksbuild.1` and `v1.19.0-minimal`.
fn parse_release(version: &str) -> Option<&str> {
    version.trim_start_matches('v').split('-').next()
}
