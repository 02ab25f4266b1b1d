//! JSON logs on standard output that can never stall a review.
//!
//! Lines gather in a bounded buffer that a thread writes out on a timer. Waking that thread for each line would cost
//! more than judging the review.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::daemon::metrics::{Fault, Metrics};

const BUFFER_BYTES: usize = 1 << 20;
const INTERVAL: Duration = Duration::from_millis(20);

struct Buffer {
    lines: Mutex<Vec<u8>>,
    metrics: Arc<Metrics>,
}

impl Write for &Buffer {
    /// Called once for each whole line.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        if lines.len() + line.len() > BUFFER_BYTES {
            self.metrics.fault(Fault::LogDropped);
        } else {
            lines.extend_from_slice(line);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes out the last lines when dropped, unless the pipe is blocked.
pub struct Log {
    stop: Sender<()>,
    stopped: Receiver<()>,
}

impl Drop for Log {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.stopped.recv_timeout(Duration::from_secs(1));
    }
}

pub fn start(metrics: Arc<Metrics>) -> Log {
    let buffer = Arc::new(Buffer {
        lines: Mutex::default(),
        metrics,
    });
    let format = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_current_span(false)
        .with_span_list(false);
    // kube logs every failed call, which would bury the one line that names the cause.
    let own = Targets::new().with_target(env!("CARGO_PKG_NAME"), Level::INFO);
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry()
            .with(own)
            .with(format.with_writer(buffer.clone())),
    );
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "internal error")));

    let ((stop, stopping), (done, stopped)) = (mpsc::channel(), mpsc::channel());
    std::thread::spawn(move || {
        let mut batch = Vec::new();
        let mut running = true;
        while running {
            running = stopping.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout);
            std::mem::swap(
                &mut batch,
                &mut *buffer.lines.lock().unwrap_or_else(PoisonError::into_inner),
            );
            let _ = io::stdout().write_all(&batch);
            batch.clear();
        }
        let _ = done.send(());
    });
    Log { stop, stopped }
}
