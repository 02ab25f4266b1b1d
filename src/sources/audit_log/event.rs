//! One event of `audit.k8s.io/v1`.
//!
//! See <https://kubernetes.io/docs/reference/config-api/apiserver-audit.v1/>.

use jiff::{SignedDuration, Timestamp};
use percent_encoding::percent_decode_str;

use crate::commands::audit::{Collector, Effect, LoggedWrite, Request, TooManyWrites, Version};
use crate::k8s::object::{Object, ObjectRef};
use crate::k8s::write::User;
use crate::ledger::Writer;
use crate::text::deflated::Deflated;
use crate::text::json::{Document, Json};

/// A controller that answers a write has written the status by then.
const STATUS_DELAY: SignedDuration = SignedDuration::from_secs(5);
const CREATED: i64 = 201;

/// Hands the events of one file to a collector.
pub(super) struct EventReader<'r, 'c> {
    collector: &'r mut Collector<'c>,
    /// How many audit events it has read, of any kind.
    pub read: usize,
    /// How many lines or items were no readable event.
    pub skipped: usize,
    /// How many of those have an event's id.
    pub cut: usize,
}

/// An event that lacks a part which every event has.
struct Incomplete;

impl<'r, 'c> EventReader<'r, 'c> {
    pub fn new(collector: &'r mut Collector<'c>) -> Self {
        Self {
            collector,
            read: 0,
            skipped: 0,
            cut: 0,
        }
    }

    /// `text` may have other words before and after its JSON.
    pub fn add(&mut self, text: &str) -> Result<(), TooManyWrites> {
        self.add_text(text, true)
    }

    fn skip(&mut self, text: &str) {
        self.skipped += usize::from(!text.trim().is_empty());
        self.cut += usize::from(text.contains("auditID"));
    }

    /// A record of CloudWatch has the event as its `message`.
    fn add_text(&mut self, text: &str, may_be_record: bool) -> Result<(), TooManyWrites> {
        let json = text
            .find('{')
            .zip(text.rfind('}'))
            .and_then(|(start, end)| text.get(start..=end));
        let Some(document) = json.and_then(|json| Document::parse(json).ok()) else {
            self.skip(text);
            return Ok(());
        };
        let event = document.root();
        let [id, verb, message] = event.pick(["auditID", "verb", "message"]);
        if let Some(message) = message
            .and_then(Json::as_str)
            .filter(|_| may_be_record && verb.is_none())
        {
            return self.add_text(&message, false);
        }
        let id = id.and_then(Json::as_str);
        match id
            .ok_or(Incomplete)
            .and_then(|id| Ok((id, self.read_write(event)?)))
        {
            Ok((id, write)) => {
                self.read += 1;
                write.map_or(Ok(()), |(target, write)| {
                    self.collector.add(target, id.into_owned(), write)
                })
            }
            Err(Incomplete) => {
                self.skip(text);
                Ok(())
            }
        }
    }

    /// None unless the event is a write that was stored, and that matters.
    fn read_write(&self, event: Json) -> Result<Option<(ObjectRef, LoggedWrite)>, Incomplete> {
        let [verb, stage, reference, status, uri, request, response] = event.pick([
            "verb",
            "stage",
            "objectRef",
            "responseStatus",
            "requestURI",
            "requestObject",
            "responseObject",
        ]);
        let verb = verb.and_then(Json::as_str).ok_or(Incomplete)?;
        let code = status
            .and_then(|status| status.get("code")?.as_i64())
            .unwrap_or_default();
        let is_stored = stage.and_then(Json::as_str).as_deref() == Some("ResponseComplete")
            && (200..300).contains(&code);
        let Some(reference) = reference
            .filter(|_| is_stored && ["create", "update", "patch", "delete"].contains(&&*verb))
        else {
            return Ok(None);
        };
        let uri = uri.and_then(Json::as_str).ok_or(Incomplete)?;
        // A delete has its options in its body.
        let is_dry_run = find_parameter(&uri, "dryRun").is_some()
            || (verb == "delete" && request.is_some_and(|options| options.get("dryRun").is_some()));
        let [group, plural, namespace, name, subresource, uid] = reference
            .pick([
                "apiGroup",
                "resource",
                "namespace",
                "name",
                "subresource",
                "uid",
            ])
            .map(|part| part.and_then(Json::as_str).unwrap_or_default());
        let Some(target) = self
            .collector
            .resolve([&group, &plural, &namespace, &name])
            .filter(|_| !is_dry_run)
        else {
            return Ok(None);
        };
        let object = response
            .map(Object::read)
            .transpose()
            .map_err(|_| Incomplete)?;
        let object = object.filter(|object| verb != "delete" && !object.uid().is_empty());
        if !self.collector.wants(
            &target,
            object.as_ref(),
            verb == "delete" || code == CREATED,
        ) {
            return Ok(None);
        }

        let [started, finished] = ["requestReceivedTimestamp", "stageTimestamp"]
            .map(|key| event.text_at(key)?.parse::<Timestamp>().ok());
        let (started, finished) = started.zip(finished).ok_or(Incomplete)?;
        let effect = match (&*subresource, object) {
            ("", None) if verb == "delete" => Effect::Deleted,
            ("", None) => Effect::NoContent {
                uid: Some(uid.into_owned()).filter(|uid| !uid.is_empty()),
            },
            ("", Some(object)) => store(&object, read_request(&verb, request))?,
            ("status", Some(object)) if follows_a_write(&object, finished) => {
                store(&object, Request::Status)?
            }
            ("scale", Some(scale)) => Effect::Scaled {
                uid: scale.uid().into_owned(),
                number: scale.resource_version().parse().map_err(|_| Incomplete)?,
                replicas: scale
                    .json
                    .get("spec")
                    .and_then(|spec| spec.get("replicas")?.as_i64())
                    .unwrap_or_default(),
            },
            _ => return Ok(None),
        };
        let user = User::read(
            event
                .get("impersonatedUser")
                .or(event.get("user"))
                .ok_or(Incomplete)?,
        );
        let agent = event.text_at("userAgent").unwrap_or_default();
        let write = LoggedWrite {
            writer: Writer::new(&user, finished),
            groups: user
                .groups
                .iter()
                .filter(|_| verb == "delete")
                .map(ToString::to_string)
                .collect(),
            manager: find_parameter(&uri, "fieldManager")
                .unwrap_or_else(|| agent.split('/').next().unwrap_or_default().to_owned()),
            started,
            finished,
            is_create: code == CREATED,
            effect,
        };
        Ok(Some((target, write)))
    }
}

fn find_parameter(uri: &str, name: &str) -> Option<String> {
    let mut parameters = uri.split_once('?')?.1.split('&');
    let value = parameters.find_map(|parameter| {
        parameter
            .strip_prefix(name)?
            .strip_prefix('=')
            .filter(|value| !value.is_empty())
    })?;
    Some(
        percent_decode_str(&value.replace('+', " "))
            .decode_utf8_lossy()
            .into_owned(),
    )
}

fn read_request(verb: &str, body: Option<Json>) -> Request {
    if verb == "patch" {
        return Request::Patch(Deflated::new(body.map_or("", Json::raw)));
    }
    let version = body.and_then(|object| object.get("metadata")?.text_at("resourceVersion"));
    Request::Whole {
        replaces: version.and_then(|version| version.parse().ok()),
    }
}

fn store(object: &Object, request: Request) -> Result<Effect, Incomplete> {
    let number = object.resource_version().parse().map_err(|_| Incomplete)?;
    Ok(Effect::Stored(Version {
        uid: object.uid().into_owned(),
        number,
        object: Deflated::new(object.json.raw()),
        request,
    }))
}

/// Most writes of a status show nothing new. One just after a write stands in for its event, which the API
/// server does not log if it was an apply in raw YAML.
fn follows_a_write(object: &Object, time: Timestamp) -> bool {
    let newest = object
        .managed_fields
        .iter()
        .filter_map(|entry| entry.time)
        .max();
    newest.is_some_and(|newest| time.duration_since(newest) <= STATUS_DELAY)
}
