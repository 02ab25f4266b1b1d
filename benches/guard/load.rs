//! A small HTTP/1.1 client that costs less than the servers it measures.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use rustls::{ClientConnection, StreamOwned};

use crate::lab::tls_stream;

/// How many connections make a full load.
pub const CONNECTIONS: usize = 8;

/// One connection to a server under load.
pub type TlsStream = StreamOwned<ClientConnection, TcpStream>;

/// A request or a response.
pub struct Message {
    pub first_line: String,
    pub body: String,
}

impl Message {
    /// A stream that ends or fails before a Content-Length counts as closed.
    pub fn read(stream: &mut impl BufRead) -> io::Result<Self> {
        let head: Vec<String> = stream
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = head.iter().find_map(|line| content_length(line));
        let length = length.ok_or(ErrorKind::UnexpectedEof)?;
        let mut body = String::new();
        stream.take(length).read_to_string(&mut body)?;
        let first_line = head[0].clone();
        Ok(Self { first_line, body })
    }

    /// A response's three digits.
    pub fn status(&self) -> &str {
        &self.first_line["HTTP/1.1 ".len()..][..3]
    }
}

fn content_length(header: &str) -> Option<u64> {
    let header = header.to_lowercase();
    header.strip_prefix("content-length: ")?.parse().ok()
}

/// The whole text of a POST.
pub fn request(path: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "POST {path} HTTP/1.1\r\nHost: guard\r\nContent-Type: application/json\r\n\
         Content-Length: {length}\r\n\r\n{body}"
    )
}

/// A connection that is kept open between requests.
pub struct Connection(BufReader<TlsStream>);

impl Connection {
    pub fn open(address: &str, authority: &str) -> Self {
        Self(BufReader::new(tls_stream(address, authority).unwrap()))
    }

    pub fn exchange(&mut self, request: &str) -> io::Result<Message> {
        self.0.get_mut().write_all(request.as_bytes())?;
        self.0.get_mut().flush()?;
        Message::read(&mut self.0)
    }

    /// Sends a review, and asserts that it is answered.
    pub fn verdict(&mut self, request: &str) -> Verdict {
        let answer = self.exchange(request).unwrap();
        let is_answered = answer.status() == "200" && answer.body.contains(r#""allowed":"#);
        assert!(is_answered, "{} {}", answer.first_line, answer.body);
        if answer.body.contains(r#""allowed":true"#) {
            Verdict::Allowed
        } else {
            Verdict::Denied
        }
    }
}

/// A webhook's answer to a review.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verdict {
    Allowed,
    Denied,
}

/// How long each of some requests took.
#[derive(Default)]
pub struct Times(Vec<Duration>);

impl Times {
    /// Runs `action`, and notes how long it takes.
    pub fn measure(&mut self, action: impl FnOnce()) {
        let started = Instant::now();
        action();
        self.0.push(started.elapsed());
    }

    pub fn add(&mut self, more: Times) {
        self.0.extend(more.0);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn p50_ms(&self) -> f64 {
        self.percentile_ms(0.5)
    }

    pub fn p99_ms(&self) -> f64 {
        self.percentile_ms(0.99)
    }

    fn percentile_ms(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        let position = ((sorted.len() - 1) as f64 * share) as usize;
        sorted[position].as_secs_f64() * 1e3
    }
}

/// One review, sent over and over on some connections, each of which waits for its answer.
pub struct Load<'a> {
    pub address: &'a str,
    pub authority: &'a str,
    pub request: &'a str,
    pub expected: Verdict,
    pub connections: usize,
    pub duration: Duration,
}

impl Load<'_> {
    pub fn run(&self) -> Times {
        std::thread::scope(|scope| {
            let clients: Vec<_> = (0..self.connections)
                .map(|_| scope.spawn(|| self.run_one_connection()))
                .collect();
            let mut times = Times::default();
            for client in clients {
                times.add(client.join().unwrap());
            }
            times
        })
    }

    fn run_one_connection(&self) -> Times {
        let mut connection = Connection::open(self.address, self.authority);
        let mut times = Times::default();
        let started = Instant::now();
        while started.elapsed() < self.duration {
            times.measure(|| assert_eq!(connection.verdict(self.request), self.expected));
        }
        times
    }
}
