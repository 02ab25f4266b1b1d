//! The way to a cluster, for the commands that fieldguard prints.

use crate::eks::installed::InstalledAddon;

/// How a cluster was reached, so that a printed command goes to the same one.
#[derive(Debug, Clone, Default)]
pub struct ConnectionFlags {
    /// The file, if one was named.
    pub kubeconfig: Option<String>,
    pub context: Option<String>,
    /// The file that `scan` read in place of a cluster.
    pub dump: Option<String>,
    /// The EKS cluster's name, if it is known.
    pub cluster: Option<String>,
    pub region: Option<String>,
    /// The AWS profile, if the usual settings would not choose it.
    pub profile: Option<String>,
    pub reads_aws: bool,
    /// Whether the EKS cluster is that of the context, so that `--aws` finds it with no more said.
    pub is_cluster_of_context: bool,
}

impl ConnectionFlags {
    /// Takes what it lacks from a description that came as a file. It fails on one of another
    /// cluster, whose role and values would be put into this one.
    pub fn follow(&mut self, installed: &InstalledAddon) -> Result<(), OtherCluster> {
        let both = self.cluster.clone().zip(installed.cluster.clone());
        if let Some((read, described)) = both.filter(|(read, described)| read != described) {
            return Err(OtherCluster { read, described });
        }
        self.cluster = self.cluster.take().or(installed.cluster.clone());
        if !self.reads_aws {
            self.region = installed.region.clone().or(self.region.take());
        }
        Ok(())
    }
}

/// The names of two clusters that should be one.
#[derive(Debug, thiserror::Error)]
#[error("--current describes the add-on in the cluster {described}, not in {read}")]
pub struct OtherCluster {
    read: String,
    described: String,
}
