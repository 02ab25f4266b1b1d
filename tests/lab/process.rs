use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use super::Outcome;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Cargo names the binary for tests and benchmarks. An example lies one folder below it.
pub fn binary() -> PathBuf {
    option_env!("CARGO_BIN_EXE_fieldguard").map_or_else(
        || {
            std::env::current_exe()
                .unwrap()
                .ancestors()
                .nth(2)
                .unwrap()
                .join("fieldguard")
        },
        PathBuf::from,
    )
}

pub fn tool(name: &str) -> PathBuf {
    let path = std::env::var_os("FIELDGUARD_TOOLS")
        .map_or_else(|| repository().join("target/tools"), PathBuf::from)
        .join(name);
    assert!(
        path.exists(),
        "{} is missing; `make test` provides it",
        path.display()
    );
    path
}

/// Below the range that the kernel gives to outgoing connections, so that none takes a port before its server does.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let candidate = || {
        10_000
            + ((std::process::id() % 40) as u16 * 500 + NEXT.fetch_add(1, Ordering::Relaxed))
                % 22_000
    };
    std::iter::repeat_with(candidate)
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

#[track_caller]
pub fn wait_within(seconds: f32, what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs_f32(seconds);
    while !holds() {
        assert!(Instant::now() < deadline, "waited {seconds} s for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn wait_for(what: &str, holds: impl FnMut() -> bool) {
    wait_within(60.0, what, holds);
}

pub fn run(command: &mut Command, input: &str) -> Outcome {
    let spawned = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = spawned.unwrap_or_else(|error| {
        panic!(
            "cannot run {:?}: {error}; `make test` installs it",
            command.get_program()
        )
    });
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    let warnings = message
        .lines()
        .filter_map(|line| line.strip_prefix("Warning: "))
        .map(str::to_owned)
        .collect();
    let (ok, code) = (output.status.success(), output.status.code().unwrap_or(-1));
    Outcome {
        ok,
        code,
        body: String::from_utf8_lossy(&output.stdout).into_owned(),
        message,
        warnings,
    }
}

/// A child that is killed when dropped.
pub struct Process {
    pub child: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        Self {
            child: command
                .stdin(Stdio::null())
                .stdout(file.try_clone().unwrap())
                .stderr(file)
                .spawn()
                .unwrap(),
            log,
        }
    }

    pub fn adopt(child: Child) -> Self {
        Self {
            child,
            log: "/dev/null".into(),
        }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    pub fn assert_alive(&mut self) {
        assert!(
            self.child.try_wait().unwrap().is_none(),
            "it exited:\n{}",
            self.log()
        );
    }

    pub fn signal(&self, name: &str) {
        run(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]),
            "",
        )
        .succeeded();
    }

    pub fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM");
        self.child.wait().unwrap()
    }

    pub fn kill(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }

    /// A line of /proc/PID/status, such as VmHWM, in MiB.
    pub fn memory(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status
            .lines()
            .find(|line| line.starts_with(field))
            .unwrap()
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<f64>()
            .unwrap()
            / 1024.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
