//! JSON logs on standard output that can never stall a review.
//!
//! Lines gather in a bounded buffer that a thread writes out on a timer. Waking that thread for
//! each line would cost more than judging the review.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use parking_lot::Mutex;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::daemon::metrics::{ErrorKind, Metrics};

const BUFFER_BYTES: usize = 1024 * 1024;
const FLUSH_INTERVAL: Duration = Duration::from_millis(20);
const LAST_FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Sends this process's logs and panics to standard output, for as long as the result is kept.
pub fn start(metrics: Arc<Metrics>) -> Log {
    let buffer = Arc::new(Buffer {
        lines: Mutex::default(),
        metrics,
    });
    install_subscriber(buffer.clone());
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "internal error")));

    let (stop, stop_requested) = mpsc::channel();
    let (report_stopped, stopped) = mpsc::channel();
    std::thread::spawn(move || {
        buffer.flush_until(&stop_requested);
        let _ = report_stopped.send(());
    });
    Log { stop, stopped }
}

fn install_subscriber(buffer: Arc<Buffer>) {
    // kube logs every failed call, which would bury the one line that names the cause.
    let own_lines_only = Targets::new().with_target(env!("CARGO_PKG_NAME"), Level::INFO);
    let json_lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_current_span(false)
        .with_span_list(false)
        .with_writer(buffer);
    let subscriber = tracing_subscriber::registry()
        .with(own_lines_only)
        .with(json_lines);
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// The running log. Writes out the last lines when dropped, unless the pipe is blocked.
pub struct Log {
    stop: Sender<()>,
    stopped: Receiver<()>,
}

impl Drop for Log {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.stopped.recv_timeout(LAST_FLUSH_TIMEOUT);
    }
}

/// The lines not yet written out. One that does not fit is dropped and counted.
struct Buffer {
    lines: Mutex<Vec<u8>>,
    metrics: Arc<Metrics>,
}

impl Buffer {
    /// Writes the lines out on a timer, and once more when told to stop.
    fn flush_until(&self, stop_requested: &Receiver<()>) {
        let mut batch = Vec::new();
        loop {
            let woken_by = stop_requested.recv_timeout(FLUSH_INTERVAL);
            // Swapped out, so that the lock is free while a blocked pipe holds up the write.
            std::mem::swap(&mut batch, &mut *self.lines.lock());
            let _ = io::stdout().write_all(&batch);
            batch.clear();
            if woken_by != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
    }
}

impl Write for &Buffer {
    /// Called once for each whole line.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut lines = self.lines.lock();
        if lines.len() + line.len() > BUFFER_BYTES {
            self.metrics.count_error(ErrorKind::LogDropped);
        } else {
            lines.extend_from_slice(line);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
