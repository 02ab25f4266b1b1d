//! Finding an installed guard, and reading what it and its chart have stored.

use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::{
    RuleWithOperations, ValidatingWebhookConfiguration,
};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use super::client::{CallError, call};
use super::store::{
    self, Content, DocumentError, DocumentId, Encoded, LostDocument, Store, TALLY, UnknownFormat,
};
use crate::addons::Catalogue;
use crate::k8s::object::ObjectRef;
use crate::ledger::tally::Tally;
use crate::ledger::{Deletion, Deletions, Ledger};
use crate::policy::{Mode, Policy};

pub(super) const CHART_LABEL: &str = "app.kubernetes.io/name=fieldguard";
const USUAL_NAMESPACE: &str = "fieldguard";
/// A guard may write the same document at the same moment.
const RELEASE_ATTEMPTS: usize = 5;
const POLICY_KEY: &str = "policy.yaml";

/// The namespace that a guard runs in, or would. There may be nothing in it.
pub struct Installation {
    client: Client,
    pub namespace: String,
    /// False if that is only the usual namespace, with no sign of a guard.
    pub is_found: bool,
}

/// Why something that a guard stored cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error("The ledger in namespace {namespace} cannot be read: {error}")]
    UnreadableLedger { namespace: String, error: CallError },
    #[error("cannot read the tally: {0}")]
    UnreadableTally(CallError),
    #[error(
        "{0} is missing from the ledger, so its content is unknown. A running guard rebuilds it"
    )]
    Missing(String),
    #[error("{document} is damaged: {reason}")]
    Damaged { document: String, reason: String },
    #[error("{0}")]
    UnknownFormat(UnknownFormat),
}

/// As much of the stored ledger as can be used.
pub struct LedgerReading {
    /// None if there is none, or it cannot be read.
    pub ledger: Option<Ledger>,
    pub errors: Vec<StorageError>,
    /// What a guard found lost, and has rebuilt since.
    pub losses: Vec<LostDocument>,
}

/// The policy that the chart installed.
pub struct InstalledPolicy {
    pub config_map: String,
    /// Without its cap, which is a retreat of the webhook and must not hide a command's findings.
    pub policy: Policy,
    pub cap: Option<Mode>,
}

/// Why the installed policy cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum InstalledPolicyError {
    #[error("cannot read the installed policy in namespace {namespace}: {error}")]
    Unreadable { namespace: String, error: CallError },
    #[error(
        "cannot parse the installed policy, in ConfigMap {config_map}: {reason}. Fix it, use a \
         fieldguard as new as the guard, or pass --policy"
    )]
    Invalid { config_map: String, reason: String },
}

impl InstalledPolicyError {
    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::Unreadable { error, .. } if error.is_forbidden())
    }
}

/// The webhook configurations that the chart made.
pub async fn registrations(
    client: &Client,
) -> Result<Vec<ValidatingWebhookConfiguration>, CallError> {
    let of_chart = ListParams::default().labels(CHART_LABEL);
    Ok(call(Api::all(client.clone()).list(&of_chart)).await?.items)
}

/// Whether a webhook with these rules is sent the writes to a kind.
pub(super) fn is_registered(rules: &[RuleWithOperations], group: &str, plural: &str) -> bool {
    let lists = |names: &Option<Vec<String>>, name: &str| {
        let mut names = names.iter().flatten();
        names.any(|listed| listed == name || listed == "*")
    };
    rules
        .iter()
        .any(|rule| lists(&rule.api_groups, group) && lists(&rule.resources, plural))
}

async fn namespace_of_registration(client: &Client) -> Option<String> {
    let registrations = registrations(client).await.ok()?;
    let mut webhooks = registrations
        .into_iter()
        .filter_map(|registration| registration.webhooks)
        .flatten();
    webhooks.find_map(|webhook| Some(webhook.client_config.service?.namespace))
}

async fn namespace_of_ledger(client: &Client) -> Option<String> {
    let config_maps = Api::<ConfigMap>::all(client.clone());
    let any_document = ListParams::default().labels(store::LABEL).limit(1);
    let documents = call(config_maps.list_metadata(&any_document)).await.ok()?;
    documents.items.first()?.namespace()
}

impl Installation {
    /// Finds the installation in the namespace given, else in its webhook configuration's, else where a ledger
    /// is.
    pub async fn find(client: &Client, given_namespace: Option<&str>) -> Self {
        let mut namespace = given_namespace.map(str::to_owned);
        if namespace.is_none() {
            namespace = namespace_of_registration(client).await;
        }
        if namespace.is_none() {
            namespace = namespace_of_ledger(client).await;
        }
        Self {
            client: client.clone(),
            is_found: namespace.is_some(),
            namespace: namespace.unwrap_or_else(|| USUAL_NAMESPACE.to_owned()),
        }
    }

    fn store(&self) -> Store {
        Store::new(self.client.clone(), &self.namespace)
    }

    pub async fn ledger(&self) -> LedgerReading {
        let stored = match self.store().load().await {
            Ok(stored) => stored,
            Err(error) => {
                let namespace = self.namespace.clone();
                let errors = vec![StorageError::UnreadableLedger { namespace, error }];
                return LedgerReading {
                    ledger: None,
                    errors,
                    losses: Vec::new(),
                };
            }
        };
        let errors = stored.flaws().map(|(id, flaw)| match flaw {
            DocumentError::Damaged(reason) => StorageError::Damaged {
                document: id.name(),
                reason: reason.to_owned(),
            },
            DocumentError::UnknownFormat(unknown) => StorageError::UnknownFormat(unknown.clone()),
        });
        let missing = stored
            .missing()
            .into_iter()
            .map(|id| StorageError::Missing(id.name()));
        let index = stored.index.intact().into_iter();
        LedgerReading {
            losses: index
                .flat_map(|index| index.recent_losses(Timestamp::now()))
                .cloned()
                .collect(),
            ledger: stored.exists().then(|| stored.ledger()),
            errors: errors.chain(missing).collect(),
        }
    }

    /// Empty if no guard has stored one.
    pub async fn tally(&self) -> Result<Tally, StorageError> {
        let stored = self
            .store()
            .read(TALLY)
            .await
            .map_err(StorageError::UnreadableTally)?;
        match stored.content {
            Content::Intact(tally) => Ok(tally),
            Content::Missing => Ok(Tally::default()),
            Content::Damaged(reason) => Err(StorageError::Damaged {
                document: TALLY.to_owned(),
                reason,
            }),
            Content::UnknownFormat(unknown) => Err(StorageError::UnknownFormat(unknown)),
        }
    }

    /// Removes the chosen deletions from the ledger, and returns their objects. With no right to read
    /// the ledger, there are none to choose from.
    pub async fn release_deletions(
        &self,
        is_chosen: impl Fn(&Deletion) -> bool,
    ) -> Result<Vec<ObjectRef>, CallError> {
        let store = self.store();
        let name = DocumentId::Deletions.name();
        let mut attempts_left = RELEASE_ATTEMPTS;
        loop {
            let stored = match store.read::<Deletions>(&name).await {
                Err(error) if error.is_forbidden() => return Ok(Vec::new()),
                outcome => outcome?,
            };
            let mut deletions = stored.intact().cloned().unwrap_or_default();
            let chosen = deletions.iter().filter(|deletion| is_chosen(deletion));
            let objects: Vec<ObjectRef> = chosen.map(|deletion| deletion.object.clone()).collect();
            if objects.is_empty() {
                return Ok(objects);
            }
            for object in &objects {
                deletions.release(object);
            }
            attempts_left -= 1;
            match store
                .write(&name, &Encoded::new(&deletions)?, &stored.version)
                .await
            {
                Err(error) if error.is_conflict() && attempts_left > 0 => {}
                outcome => return outcome.map(|_| objects),
            }
        }
    }

    /// None if the chart has installed none here.
    pub async fn policy(
        &self,
        catalogue: &Catalogue,
    ) -> Result<Option<InstalledPolicy>, InstalledPolicyError> {
        let namespace = self.namespace.clone();
        let config_maps = Api::<ConfigMap>::namespaced(self.client.clone(), &namespace);
        let of_chart =
            match call(config_maps.list(&ListParams::default().labels(CHART_LABEL))).await {
                Ok(of_chart) => of_chart,
                Err(error) => return Err(InstalledPolicyError::Unreadable { namespace, error }),
            };
        let found = of_chart.iter().find_map(|config_map| {
            let text = config_map.data.as_ref()?.get(POLICY_KEY)?;
            Some((config_map.name_any(), text))
        });
        let Some((config_map, text)) = found else {
            return Ok(None);
        };
        match Policy::parse(text.as_bytes(), catalogue) {
            Ok(mut policy) => Ok(Some(InstalledPolicy {
                config_map,
                cap: policy.max_mode.take(),
                policy,
            })),
            Err(error) => Err(InstalledPolicyError::Invalid {
                config_map: format!("{namespace}/{config_map}"),
                reason: error.to_string(),
            }),
        }
    }
}
