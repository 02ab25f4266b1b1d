//! Finding programs, running them, and waiting for them.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use super::Outcome;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The `fieldguard` that Cargo built.
pub fn binary() -> PathBuf {
    if let Some(path) = option_env!("CARGO_BIN_EXE_fieldguard") {
        return path.into();
    }
    // Cargo names it only to tests and benchmarks. An example lies one folder below it.
    let example = std::env::current_exe().unwrap();
    example.ancestors().nth(2).unwrap().join("fieldguard")
}

/// A program that `tests/install-tools` provides.
pub fn tool(name: &str) -> PathBuf {
    let folder = match std::env::var_os("FIELDGUARD_TOOLS") {
        Some(folder) => PathBuf::from(folder),
        None => repository().join("target/tools"),
    };
    let path = folder.join(name);
    assert!(
        path.exists(),
        "{path:?} is missing; `make test` provides it"
    );
    path
}

/// A command that is kept from the developer's own cluster and settings.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("KUBECONFIG", "/nonexistent")
        .env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

/// A port below those of outgoing connections, so that none takes it before its server does.
pub fn free_port() -> u16 {
    const LOWEST: u16 = 10_000;
    const SPAN: u16 = 22_000;
    static TRIED: AtomicU16 = AtomicU16::new(0);
    // Test programs that run side by side start from different ports.
    let start = (std::process::id() % 40) as u16 * 500;
    loop {
        let port = LOWEST + (start + TRIED.fetch_add(1, Ordering::Relaxed)) % SPAN;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

pub fn free_address() -> String {
    format!("127.0.0.1:{}", free_port())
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

/// Runs a command to its end, with `input` on its standard input.
pub fn run(command: &mut Command, input: &str) -> Outcome {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| {
        let program = command.get_program();
        panic!("cannot run {program:?}: {error}; `make test` installs it")
    });
    // A program may exit without reading its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    let warnings = message
        .lines()
        .filter_map(|line| line.strip_prefix("Warning: "))
        .map(str::to_owned)
        .collect();
    Outcome {
        ok: output.status.success(),
        code: output.status.code().unwrap_or(-1),
        body: String::from_utf8_lossy(&output.stdout).into_owned(),
        message,
        warnings,
        reviews: None,
    }
}

/// A child that is killed when dropped.
pub struct Process {
    pub child: Child,
    log: PathBuf,
}

impl Process {
    /// Starts the command, with all that it prints going to the file `log`.
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        command
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file);
        let child = command.spawn().unwrap();
        Self { child, log }
    }

    /// Takes over a child whose output goes elsewhere.
    pub fn adopt(child: Child) -> Self {
        let log = "/dev/null".into();
        Self { child, log }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn assert_alive(&mut self) {
        let exit = self.child.try_wait().unwrap();
        assert!(exit.is_none(), "it exited:\n{}", self.log());
    }

    /// Sends a signal by its short name, such as `STOP`.
    pub fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.child.id());
        run(Command::new("sh").args(["-c", &script]), "").succeeded();
    }

    pub fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM");
        self.child.wait().unwrap()
    }

    /// Does nothing to a child that has already ended.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn open_descriptors(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.child.id()))
            .unwrap()
            .count()
    }

    /// User and system time, which the kernel counts in hundredths of a second.
    pub fn cpu_seconds(&self) -> f64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap();
        // The program's name may hold spaces, so fields are counted from its end.
        let (_, after_name) = stat.rsplit_once(") ").unwrap();
        let user_and_system = after_name.split(' ').skip(11).take(2);
        let ticks = user_and_system.map(|ticks| ticks.parse::<f64>().unwrap());
        ticks.sum::<f64>() / 100.0
    }

    pub fn memory(&self, field: &str) -> f64 {
        memory_mib(self.child.id(), field).unwrap()
    }
}

/// A line of /proc/PID/status, such as VmHWM. None once the process has ended.
pub fn memory_mib(id: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(field))?;
    let kibibytes: f64 = line.split_whitespace().nth(1)?.parse().ok()?;
    Some(kibibytes / 1024.0)
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
