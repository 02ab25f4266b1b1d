//! The inspection of aws-auth in files, with each finding at its file's own line.

use super::replacement::findings_on_replacing;
use crate::aws_auth::manifest::Manifest;
use crate::aws_auth::{Difference, Reading};
use crate::engine::Context;
use crate::engine::decision::apply_policy;
use crate::engine::finding::Finding;
use crate::engine::inspect::{AuthInspection, collect_findings, inspect};
use crate::engine::rules::lost_between;
use crate::k8s::object::{Object, StoredObject, Unreadable};
use crate::text::yaml::Position;

/// A manifest, and the name of the file that it is in.
#[derive(Debug)]
pub struct ManifestInFile {
    pub file: String,
    pub manifest: Manifest,
}

/// The version that the manifests would replace.
#[derive(Debug)]
pub struct EarlierVersion {
    pub object: StoredObject,
    /// Who would replace it, if that was said.
    pub field_manager: Option<String>,
}

/// A finding, and where in which file it is.
#[derive(Debug)]
pub struct Located {
    pub file: String,
    pub at: Position,
    pub finding: Finding,
}

/// All that was found in some manifests.
#[derive(Debug, Default)]
pub struct Lint {
    /// The findings of each manifest, in the order of its lines.
    pub findings: Vec<Located>,
    /// False if every manifest was an unrelated ConfigMap with a name like aws-auth's.
    pub found_aws_auth: bool,
    /// The number of mappings in aws-auth. Those of look-alikes do not count.
    pub mappings_in_effect: usize,
    /// The difference from the earlier version, if one was given, to the last aws-auth.
    pub difference: Option<Difference>,
}

impl Lint {
    /// Checks the manifests. With an `earlier` version, it also finds who would be locked out.
    pub fn new(
        manifests: &[ManifestInFile],
        earlier: Option<&EarlierVersion>,
        context: Context,
    ) -> Result<Self, Unreadable> {
        let mut lint = Self::default();
        for ManifestInFile { file, manifest } in manifests {
            let stored = &manifest.object;
            let inspection =
                stored.with_object(|object| inspect(&stored.target, object, context))?;
            let Some(AuthInspection {
                reading,
                mut findings,
                ..
            }) = inspection.aws_auth
            else {
                continue;
            };
            lint.found_aws_auth = true;
            if manifest.object.target.is_aws_auth() {
                findings.extend(apply_policy(collect_findings(&manifest.problems), context));
                lint.mappings_in_effect += reading.access().len();
                if let Some(earlier) = earlier {
                    findings.extend(lint.compare(earlier, manifest, &reading, context)?);
                }
            }
            lint.findings.extend(locate(findings, file, manifest));
        }
        Ok(lint)
    }

    /// Notes the difference, and returns the findings on who loses access.
    fn compare(
        &mut self,
        earlier: &EarlierVersion,
        manifest: &Manifest,
        after: &Reading,
        context: Context,
    ) -> Result<Vec<Finding>, Unreadable> {
        let read =
            |object: &Object| Ok((Reading::from_object(object), object.has_managed_fields()));
        let (before, tells_who_wrote) = earlier.object.with_object(read)?;
        self.difference = Some(Difference::between(&before.access(), &after.access()));
        if !tells_who_wrote {
            return Ok(lost_between(&before, after, context));
        }
        let field_manager = earlier.field_manager.as_deref();
        findings_on_replacing(&earlier.object, &manifest.object, field_manager, context)
    }

    pub fn violations(&self) -> usize {
        self.findings
            .iter()
            .filter(|located| located.finding.is_violation())
            .count()
    }
}

fn locate(findings: Vec<Finding>, file: &str, manifest: &Manifest) -> Vec<Located> {
    let locate_one = |finding: Finding| Located {
        file: file.to_owned(),
        at: finding
            .problem()
            .map_or(manifest.at, |problem| manifest.locate(problem)),
        finding,
    };
    let mut located: Vec<Located> = findings.into_iter().map(locate_one).collect();
    located.sort_by_key(|located| located.at);
    located
}
