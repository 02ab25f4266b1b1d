//! One request to the stand-in for EKS, and its answer.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tiny_http::Request;

/// Small, so that a client that reads only one page is caught.
const PAGE_SIZE: usize = 2;

pub type Answer = Result<Value, Refusal>;

/// A request, decoded.
#[derive(Debug)]
pub struct Call {
    method: String,
    segments: Vec<String>,
    /// With the fields of a form, which is how IAM is called.
    pub query: BTreeMap<String, String>,
    /// Null if there is none.
    pub body: Value,
    /// The one that it is signed for.
    pub region: String,
}

/// An error, as EKS would answer it.
pub struct Refusal {
    pub status: u16,
    pub code: &'static str,
    pub message: String,
}

impl Call {
    pub fn read(request: &mut Request) -> Self {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let url = request.url().to_owned();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let body = std::io::read_to_string(request.as_reader()).unwrap_or_default();
        let query = if body.starts_with("Action=") {
            &body
        } else {
            query
        };
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let mut headers = request.headers().iter();
        let signature = headers.find(|header| header.field.equiv("Authorization"));
        // It reads `... Credential=KEY/DATE/REGION/SERVICE/...`.
        let region = signature.and_then(|header| header.value.as_str().split('/').nth(2));
        Self {
            region: region.unwrap_or_default().to_owned(),
            method: request.method().to_string(),
            segments: path.split('/').skip(1).map(decode).collect(),
            query: pairs
                .map(|(name, value)| (decode(name), decode(value)))
                .collect(),
            body: serde_json::from_str(&body).unwrap_or_default(),
        }
    }

    /// The method, then each segment of the path.
    pub fn route(&self) -> Vec<&str> {
        let words = [&self.method].into_iter().chain(&self.segments);
        words.map(String::as_str).collect()
    }

    /// The page of `items` that this call asks for, under `key`.
    pub fn page(&self, key: &str, items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
        let token = self.query.get("nextToken");
        let start = token.map_or(0, |token| token.parse().unwrap());
        let mut rest = items.into_iter().skip(start);
        let mut page = json!({key: rest.by_ref().take(PAGE_SIZE).collect::<Value>()});
        if rest.next().is_some() {
            page["nextToken"] = json!((start + PAGE_SIZE).to_string());
        }
        page
    }
}

impl Refusal {
    pub fn new(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
        }
    }

    pub fn not_found(message: String) -> Self {
        Self::new(404, "ResourceNotFoundException", message)
    }

    pub fn invalid(message: String) -> Self {
        Self::new(400, "InvalidParameterException", message)
    }
}
