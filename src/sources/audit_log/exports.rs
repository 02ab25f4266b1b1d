//! The shapes in which events leave CloudWatch: lines, JSON documents and CSV.

use std::fmt::{self, Formatter};
use std::io::{BufRead, BufReader, ErrorKind, Read};

use anyhow::{Context, anyhow, bail, ensure};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::BUFFER_BYTES;
use super::event::EventReader;

/// The API server takes a request of 3 MiB, and an event has the response too.
const LONGEST_LINE: u64 = 16 << 20;
/// Enough to tell the shape by.
const HEAD_BYTES: u64 = 4096;
/// The keys under which an export lists its events.
const LISTS: [&str; 3] = ["events", "results", "items"];
/// The other keys with which an export can start.
const OTHER_KEYS: [&str; 8] = [
    "NextToken",
    "nextToken",
    "nextForwardToken",
    "searchedLogStreams",
    "queryLanguage",
    "statistics",
    "status",
    "encryptionKey",
];
const CUT_SHORT: &str = "the export was cut short";

pub(super) fn read(mut text: impl Read, reader: &mut EventReader) -> anyhow::Result<()> {
    let mut head = Vec::new();
    text.by_ref()
        .take(HEAD_BYTES)
        .read_to_end(&mut head)
        .map_err(describe_io_error)?;
    let start = String::from_utf8_lossy(&head).trim_start().to_owned();
    let first_line = start.lines().next().unwrap_or_default().trim_end();
    let first_key = start
        .strip_prefix('{')
        .and_then(|rest| rest.trim_start().strip_prefix('"')?.split('"').next());
    let is_list = start
        .strip_prefix('[')
        .is_some_and(|rest| rest.trim_start().starts_with(['{', '[', '"', ']']));
    let text = BufReader::with_capacity(BUFFER_BYTES, head.as_slice().chain(text));
    if is_list
        || first_line == "{"
        || first_key.is_some_and(|key| LISTS.contains(&key) || OTHER_KEYS.contains(&key))
    {
        read_documents(text, reader)
    } else if let Some(column) = first_line
        .split(',')
        .position(|name| ["@message", "message"].contains(&name.trim_matches('"')))
    {
        read_csv(text, column, reader)
    } else {
        read_lines(text, reader)
    }
}

fn describe_io_error(error: std::io::Error) -> anyhow::Error {
    if error.kind() == ErrorKind::UnexpectedEof {
        anyhow!("{CUT_SHORT}: the compressed file ends too soon")
    } else {
        error.into()
    }
}

/// A line may have a time and a stream's name around its event.
fn read_lines(mut text: impl BufRead, reader: &mut EventReader) -> anyhow::Result<()> {
    let mut line = Vec::new();
    while text
        .by_ref()
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)
        .map_err(describe_io_error)?
        > 0
    {
        if line.len() as u64 == LONGEST_LINE {
            text.skip_until(b'\n').map_err(describe_io_error)?;
        }
        reader.add(&String::from_utf8_lossy(&line))?;
        line.clear();
    }
    Ok(())
}

fn read_csv(text: impl Read, column: usize, reader: &mut EventReader) -> anyhow::Result<()> {
    for row in csv::ReaderBuilder::new()
        .flexible(true)
        .from_reader(text)
        .byte_records()
    {
        reader.add(&String::from_utf8_lossy(row?.get(column).unwrap_or(b"?")))?;
    }
    Ok(())
}

/// Several pages may follow one another, so only the last has to say that it is the last.
fn read_documents(text: impl Read, reader: &mut EventReader) -> anyhow::Result<()> {
    let mut deserializer = serde_json::Deserializer::from_reader(text);
    loop {
        let rest = match Export(reader).deserialize(&mut deserializer) {
            Err(error) if error.is_eof() => bail!("{CUT_SHORT}: its JSON ends too soon"),
            Err(error) if error.is_io() => return Err(describe_io_error(error.into())),
            Err(error) if error.is_data() => return Err(error.into()),
            outcome => outcome.context("it is not valid JSON")?,
        };
        if rest.contains_key("auditID") {
            reader.add(&Value::Object(rest).to_string())?;
        } else if deserializer.end().is_ok() {
            return check_is_whole(&rest);
        }
        if deserializer.end().is_ok() {
            return Ok(());
        }
    }
}

fn check_is_whole(export: &Map<String, Value>) -> anyhow::Result<()> {
    let has_next_page = ["NextToken", "nextToken"]
        .iter()
        .any(|key| export.get(*key).is_some_and(Value::is_string));
    ensure!(
        !has_next_page,
        "{CUT_SHORT}: it has a NextToken. Fetch it again without --max-items, --limit or --no-paginate"
    );
    if let Some(status) = export
        .get("status")
        .and_then(Value::as_str)
        .filter(|status| *status != "Complete")
    {
        bail!("{CUT_SHORT}: the query's status is {status}, not Complete");
    }
    let matched = export
        .get("statistics")
        .and_then(|statistics| statistics["recordsMatched"].as_f64());
    if let Some((matched, listed)) = matched.zip(export.get("results").and_then(Value::as_f64)) {
        ensure!(
            matched <= listed,
            "{CUT_SHORT}: the query matched {matched} events, and returned {listed}. Run it for \
             shorter time ranges, and pass all the results"
        );
    }
    Ok(())
}

/// Reads one JSON document, and hands on each item of its list of events as it comes. Gives the document's other
/// keys, and the length of that list in its place.
struct Export<'e, 'r, 'c>(&'e mut EventReader<'r, 'c>);

impl<'de> DeserializeSeed<'de> for Export<'_, '_, '_> {
    type Value = Map<String, Value>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Export<'_, '_, '_> {
    type Value = Map<String, Value>;

    fn expecting(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str("an export of CloudWatch Logs")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut length = 0;
        while let Some(item) = items.next_element::<Value>()? {
            let outcome = match find_message(&item) {
                Value::String(text) => self.0.add(text),
                other => self.0.add(&other.to_string()),
            };
            outcome.map_err(de::Error::custom)?;
            length += 1;
        }
        Ok([("length".to_owned(), length.into())].into_iter().collect())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut rest = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            let value = match LISTS.contains(&key.as_str()) {
                true => entries
                    .next_value_seed(Export(self.0))?
                    .remove("length")
                    .unwrap_or_default(),
                false => entries.next_value()?,
            };
            rest.insert(key, value);
        }
        Ok(rest)
    }
}

/// An item is the event, or has it as its message. One of Logs Insights is a list of fields.
fn find_message(item: &Value) -> &Value {
    let field = item
        .as_array()
        .and_then(|fields| fields.iter().find(|field| field["field"] == "@message"));
    field
        .map(|field| &field["value"])
        .or(item.get("message"))
        .or(item.get("@message"))
        .unwrap_or(item)
}
