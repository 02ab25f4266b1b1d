//! Why a call to AWS failed, by the IAM action that it takes.

use std::error::Error;

use aws_sdk_eks::error::{ProvideErrorMetadata, SdkError};

/// A call that failed, after the SDK's retries.
#[derive(Debug, Clone, thiserror::Error)]
pub enum AwsError {
    /// AWS answered, with an error such as `AccessDeniedException`.
    #[error("AWS refused {action}: {code}: {message}")]
    Refused {
        action: &'static str,
        code: String,
        message: String,
    },
    /// There were no credentials, no connection or no answer in time.
    #[error("cannot call {action}: {cause}")]
    Failed { action: &'static str, cause: String },
    #[error(
        "the AWS credentials are for account {answered}, but the kubeconfig context's cluster is \
         in {expected}; set AWS_PROFILE"
    )]
    OtherAccount { answered: String, expected: String },
}

impl AwsError {
    pub(super) fn new<E>(action: &'static str, error: SdkError<E>) -> Self
    where
        E: ProvideErrorMetadata + Error + Send + Sync + 'static,
    {
        match &error {
            SdkError::ServiceError(answer) => {
                let status = format!("HTTP {}", answer.raw().status());
                // After its first line, a complaint about a signature quotes the session token.
                let message = error.message().and_then(|message| message.lines().next());
                Self::Refused {
                    action,
                    code: error.code().unwrap_or(&status).to_owned(),
                    message: message.unwrap_or("no message").to_owned(),
                }
            }
            _ => Self::Failed {
                action,
                cause: format!("{:#}", anyhow::Error::new(error)),
            },
        }
    }

    /// The IAM action of the call that failed.
    pub fn action(&self) -> &'static str {
        match self {
            Self::Refused { action, .. } | Self::Failed { action, .. } => action,
            Self::OtherAccount { .. } => "eks:DescribeCluster",
        }
    }

    pub(super) fn is_throttling(&self) -> bool {
        matches!(self, Self::Refused { code, .. } if code.starts_with("Throttl") || code == "TooManyRequestsException" || code == "HTTP 429")
    }

    /// Whether a region refuses a service that it does not have. It uses the code of an IAM denial,
    /// but not its words.
    pub(super) fn is_unavailable_in_region(&self) -> bool {
        let is_iam_denial = |message: &str| {
            message.contains("is not authorized to perform") || message.contains("explicit deny")
        };
        matches!(self, Self::Refused { code, message, .. } if code == "AccessDeniedException" && !is_iam_denial(message))
    }

    /// Whether AWS refused just this call, so that others may still work.
    pub(super) fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused { .. }) && !self.is_not_found()
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { code, .. } if code == "ResourceNotFoundException")
    }
}
