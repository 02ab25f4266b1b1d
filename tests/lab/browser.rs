//! Headless Chromium, for the report's page.

use std::process::Command;

use super::Lab;

impl Lab {
    /// With its profile in the lab's folder, and nothing to fetch in the background.
    pub fn chromium(&self) -> Command {
        let is_installed = |name: &&str| Command::new(name).arg("--version").output().is_ok();
        let mut names = ["chromium", "chromium-browser", "google-chrome"].into_iter();
        let name = names.find(is_installed);
        let mut browser = Command::new(name.expect("Chromium is missing; install it"));
        browser.args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            &format!("--user-data-dir={}/chromium", self.folder().display()),
        ]);
        // Chromium's sandbox does not start as root.
        if self.sh("id -u").body.trim() == "0" {
            browser.arg("--no-sandbox");
        }
        browser
    }
}
