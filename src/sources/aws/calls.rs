//! Making a call until AWS stops throttling it. The SDK gives up after three attempts, which is too
//! soon for a command that shares a limit of a few calls a second with the account's other clients.

use std::error::Error;
use std::time::{Duration, Instant};

use aws_sdk_eks::error::{ProvideErrorMetadata, SdkError};
use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::time::sleep;

use super::AwsError;

/// Few, since the account's other clients share its rate limit.
const CALLS_AT_ONCE: usize = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// A throttled call fails once no call of this process has got through for this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Shared by all clusters, since those of one account take turns.
static LAST_SUCCESS: Mutex<Option<Instant>> = Mutex::new(None);

/// `action` is as IAM names it, such as `eks:DescribeAddon`.
pub(super) async fn call<T, E, Sent>(
    action: &'static str,
    send: impl Fn() -> Sent,
) -> Result<T, AwsError>
where
    Sent: Future<Output = Result<T, SdkError<E>>>,
    E: ProvideErrorMetadata + Error + Send + Sync + 'static,
{
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        let outcome = Box::pin(send())
            .await
            .map_err(|error| AwsError::new(action, error));
        let waiting_since = last_success(outcome.is_ok()).map_or(started, |last| last.max(started));
        match outcome {
            Err(error) if error.is_throttling() && waiting_since.elapsed() < PATIENCE => {
                sleep(pause).await
            }
            outcome => return outcome,
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

fn last_success(is_now: bool) -> Option<Instant> {
    let mut last = LAST_SUCCESS.lock();
    if is_now {
        *last = Some(Instant::now());
    }
    *last
}

/// The items of all pages. The SDK's paginators cannot go on after a page that was throttled.
/// `split` takes a page apart into its items and the token of the next.
pub(super) async fn list<Page, Item, E, Sent>(
    action: &'static str,
    send: impl Fn(Option<String>) -> Sent,
    split: impl Fn(Page) -> (Option<Vec<Item>>, Option<String>),
) -> Result<Vec<Item>, AwsError>
where
    Sent: Future<Output = Result<Page, SdkError<E>>>,
    E: ProvideErrorMetadata + Error + Send + Sync + 'static,
{
    let mut items = Vec::new();
    let mut token = None;
    loop {
        let (page, next) = split(call(action, || send(token.clone())).await?);
        items.extend(page.into_iter().flatten());
        token = next.filter(|next| !next.is_empty() && Some(next) != token.as_ref());
        if token.is_none() {
            return Ok(items);
        }
    }
}

/// The answers come in the order of the names.
pub(super) fn concurrently<'n, Call: Future>(
    names: impl IntoIterator<Item = &'n String>,
    call: impl FnMut(&'n String) -> Call,
) -> impl Stream<Item = Call::Output> {
    stream::iter(names).map(call).buffered(CALLS_AT_ONCE)
}

/// None for what was deleted between the list and this call.
pub(super) fn unless_gone<T>(answer: Result<T, AwsError>) -> Result<Option<T>, AwsError> {
    match answer {
        Err(error) if error.is_not_found() => Ok(None),
        answer => answer.map(Some),
    }
}
