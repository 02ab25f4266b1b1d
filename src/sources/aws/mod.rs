//! Reading the EKS API, with the SDK's usual credentials and retries. Nothing here writes,
//! and nothing calls it without `--aws`.

mod access;
mod addons;
mod calls;
mod entries;
mod error;
mod known_types;
mod location;
mod published;
mod roots;

use std::time::Duration;

use anyhow::{Context, ensure};
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region};

pub use self::access::PartialReading;
pub use self::entries::EntryDetail;
pub use self::error::AwsError;
pub use self::known_types::KnownTypes;
pub use self::location::Location;

/// The SDK has no limit of its own on an answer that never comes.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);

/// The EKS API, for one cluster.
pub struct Eks {
    client: aws_sdk_eks::Client,
    pub cluster: String,
    pub region: String,
    /// The AWS profile, if the kubeconfig context chose it. The AWS CLI must then be told it.
    pub profile: Option<String>,
    /// The account that the kubeconfig context puts the cluster in.
    account: Option<String>,
}

impl Eks {
    /// `cluster` is the name that the user gave, and goes with the usual settings. With none, the
    /// cluster is the context's, whose own region and profile then come first: a fleet may span
    /// several, and have clusters of one name in each. No call to EKS is made yet.
    pub async fn connect(cluster: Option<&str>, context: Location) -> anyhow::Result<Self> {
        let name = cluster.or(context.cluster.as_deref()).context(
            "cannot tell the EKS cluster's name from the kubeconfig context; pass --cluster NAME",
        )?;
        ensure!(!name.is_empty(), "--cluster is empty");
        roots::check_installed()?;
        let is_contexts_own = cluster.is_none();
        let has_contexts_name = context.cluster.as_deref() == Some(name);
        let profile = context.profile.clone().filter(|_| is_contexts_own);
        let context_region = context.region.clone().map(Region::new);

        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT);
        let mut loader =
            aws_config::defaults(BehaviorVersion::latest()).timeout_config(timeouts.build());
        if let Some(profile) = &profile {
            loader = loader.profile_name(profile);
        }
        let mut usual_region = aws_config::default_provider::region::Builder::default();
        if let Some(profile) = &profile {
            usual_region = usual_region.profile_name(profile);
        }
        let region = match context_region {
            Some(region) if is_contexts_own => Some(region),
            fallback => usual_region.build().region().await.or(fallback),
        };
        let region = region.context("no AWS region is set; set AWS_REGION")?;
        let config = loader.region(region.clone()).load().await;
        Ok(Self {
            client: aws_sdk_eks::Client::new(&config),
            cluster: name.to_owned(),
            region: region.to_string(),
            profile,
            account: context.account.filter(|_| has_contexts_name),
        })
    }

    /// Fails if this ARN, which EKS answered with, shows that the credentials lead to a cluster of
    /// the same name in another account.
    fn check_account(&self, arn: &str) -> Result<(), AwsError> {
        match (Location::from_arn(arn).account, &self.account) {
            (Some(answered), Some(expected)) if answered != *expected => {
                Err(AwsError::OtherAccount {
                    answered,
                    expected: expected.clone(),
                })
            }
            _ => Ok(()),
        }
    }
}
