//! Reading and writing a lab's objects as any user, through the API or from a shell.

use std::process::Command;

use serde_json::Value;

use super::{Lab, Outcome, binary, collection_of, isolated, run, send, tool, url_of};

/// The lab's administrator, who impersonates nobody.
pub const ADMIN: &str = "";
/// The user that applies add-ons.
pub const EKS: &str = "eks:addon-manager";
/// An exempt user, for setting a scene past the guard.
pub const SCENERY: &str = "eks:scenery";

pub const APPLY_PATCH: (&str, &str) = ("Content-Type", "application/apply-patch+yaml");
pub const MERGE_PATCH: (&str, &str) = ("Content-Type", "application/merge-patch+json");

impl Lab {
    /// One request as `user`, with the reviews that it caused. A null `body` sends none.
    pub fn call(
        &self,
        method: &str,
        path: &str,
        user: &str,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> Outcome {
        self.counting_reviews(|| self.call_uncounted(method, path, user, headers, body))
    }

    /// Counting takes two scrapes of each guard, which reads and chores can do without.
    pub(super) fn call_uncounted(
        &self,
        method: &str,
        path: &str,
        user: &str,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> Outcome {
        let mut headers = headers.to_vec();
        headers.push(("Authorization", "Bearer admin"));
        if !headers.iter().any(|(name, _)| *name == "Content-Type") {
            headers.push(("Content-Type", "application/json"));
        }
        if user != ADMIN {
            headers.push(("Impersonate-User", user));
            headers.push(("Impersonate-Group", "people"));
        }
        let body = match body {
            Value::Null => String::new(),
            json => json.to_string(),
        };
        let url = format!("https://127.0.0.1:{}{path}", self.port);
        send(&self.agent, method, &url, &headers, &body)
    }

    pub fn get(&self, path: &str) -> Outcome {
        self.call_uncounted("GET", path, ADMIN, &[], &Value::Null)
    }

    /// A server-side apply with this query string.
    pub fn apply_with(&self, object: &Value, query: &str, user: &str) -> Outcome {
        let url = format!("{}?{query}", url_of(object));
        self.call("PATCH", &url, user, &[APPLY_PATCH], object)
    }

    /// A forced server-side apply.
    pub fn apply(&self, object: &Value, manager: &str, user: &str) -> Outcome {
        self.apply_with(object, &format!("fieldManager={manager}&force=true"), user)
    }

    /// A merge patch, or a create, by a client that is named only by its User-Agent.
    pub fn update(&self, object: &Value, manager: &str, user: &str) -> Outcome {
        let url = url_of(object);
        let user_agent = ("User-Agent", manager);
        if self.get(&url).ok {
            self.call("PATCH", &url, user, &[user_agent, MERGE_PATCH], object)
        } else {
            self.call("POST", &collection_of(object), user, &[user_agent], object)
        }
    }

    /// A shell in which `kubectl` and `fieldguard` reach this lab and no other cluster.
    pub fn shell(&self, script: &str) -> Command {
        let mut path = vec![
            binary().parent().unwrap().to_owned(),
            tool("kubectl").parent().unwrap().to_owned(),
        ];
        path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
        let mut command = isolated("/bin/sh");
        command
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("KUBECONFIG", self.kubeconfig())
            .env("HOME", self.folder())
            .current_dir(self.folder())
            .args(["-c", script]);
        command
    }

    /// Runs a script in [`Lab::shell`], and notes the reviews that it caused.
    pub fn sh(&self, script: &str) -> Outcome {
        self.counting_reviews(|| run(&mut self.shell(script), ""))
    }

    /// kubectl as `user`, in kube-system unless the arguments name another namespace.
    pub fn kubectl(&self, user: &str, arguments: &str) -> Outcome {
        let identity = match user {
            ADMIN => String::new(),
            name => format!("--as='{name}' --as-group=people"),
        };
        self.sh(&format!("kubectl -n kube-system {identity} {arguments}"))
    }
}
