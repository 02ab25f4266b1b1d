//! A small HTTP/1.1 client that costs less than the servers it measures.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::lab::*;

pub const CONNECTIONS: usize = 8;

pub struct Connection(BufReader<rustls::StreamOwned<rustls::ClientConnection, TcpStream>>);

/// The first line and the body of a request or a response.
pub fn read_message(stream: &mut impl BufRead) -> std::io::Result<(String, String)> {
    let head: Vec<String> = stream
        .lines()
        .take_while(|line| line.as_ref().is_ok_and(|it| !it.is_empty()))
        .collect::<Result<_, _>>()?;
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = String::new();
    stream
        .take(length.ok_or(std::io::ErrorKind::UnexpectedEof)?)
        .read_to_string(&mut body)?;
    Ok((head[0].clone(), body))
}

pub fn request(path: &str, body: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nHost: guard\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

impl Connection {
    pub fn open(address: &str, authority: &str) -> Self {
        Self(BufReader::new(tls_stream(address, authority).unwrap()))
    }

    pub fn exchange(&mut self, request: &str) -> std::io::Result<(String, String)> {
        self.0.get_mut().write_all(request.as_bytes())?;
        self.0.get_mut().flush()?;
        read_message(&mut self.0)
    }

    pub fn is_allowed(&mut self, request: &str) -> bool {
        let (status, body) = self.exchange(request).unwrap();
        assert!(
            status.contains("200") && body.contains("\"allowed\":"),
            "{status} {body}"
        );
        body.contains("\"allowed\":true")
    }
}

/// User and system time, in seconds. The kernel counts it in hundredths.
pub fn cpu_of(process: &Process) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.child.id())).unwrap();
    stat.rsplit(") ")
        .next()
        .unwrap()
        .split(' ')
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum::<f64>()
        / 100.0
}

pub fn percentile(times: &mut [Duration], share: f64) -> f64 {
    times.sort();
    times[((times.len() - 1) as f64 * share) as usize].as_secs_f64()
}

/// Sends `request` on each connection for `seconds`, and returns each one's time.
pub fn drive(
    address: &str,
    authority: &str,
    request: &str,
    allowed: bool,
    connections: usize,
    seconds: f64,
) -> Vec<Duration> {
    let client = || {
        let (mut connection, started, mut times) = (
            Connection::open(address, authority),
            Instant::now(),
            Vec::new(),
        );
        while started.elapsed().as_secs_f64() < seconds {
            let sent = Instant::now();
            assert_eq!(connection.is_allowed(request), allowed);
            times.push(sent.elapsed());
        }
        times
    };
    std::thread::scope(|scope| {
        (0..connections)
            .map(|_| scope.spawn(client))
            .collect::<Vec<_>>()
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    })
}
