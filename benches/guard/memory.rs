//! The peak memory of a process.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::lab::{Process, memory_mib};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(5);

/// In MiB.
#[derive(Clone, Copy, Default)]
pub struct Peak {
    /// `RssAnon`: the process's own data, without the pages of its program's file.
    pub data: f64,
    /// The whole resident set.
    pub resident: f64,
}

/// Samples a process until it ends, since the kernel keeps no peak of `RssAnon`.
pub struct Sampler(Arc<Mutex<Peak>>);

impl Sampler {
    pub fn start(process: &Process) -> Self {
        let peak = Arc::new(Mutex::new(Peak::default()));
        let shared = peak.clone();
        let id = process.child.id();
        std::thread::spawn(move || {
            while let Some((data, resident)) =
                memory_mib(id, "RssAnon").zip(memory_mib(id, "VmHWM"))
            {
                let mut peak = shared.lock().unwrap();
                *peak = Peak {
                    data: peak.data.max(data),
                    resident,
                };
                drop(peak);
                std::thread::sleep(SAMPLE_INTERVAL);
            }
        });
        Self(peak)
    }

    pub fn peak(&self) -> Peak {
        *self.0.lock().unwrap()
    }
}

impl fmt::Display for Peak {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.1} MiB ({:.1} resident)", self.data, self.resident)
    }
}
