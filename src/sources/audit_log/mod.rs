//! Reading the API server's audit log, from the files that CloudWatch exports. It holds one event at a time.

mod event;
mod exports;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use walkdir::WalkDir;

use self::event::EventReader;
use super::file::{STANDARD_INPUT, name_for};
use crate::commands::audit::{AuditLog, Collector};

const GZIP_START: [u8; 2] = [0x1f, 0x8b];
const BUFFER_BYTES: usize = 64 * 1024;

/// Each path is a file, a folder or `-`.
pub fn read(paths: &[PathBuf], mut collector: Collector) -> anyhow::Result<AuditLog> {
    for path in paths {
        let (mut events, mut others) = (0, 0);
        for file in list_files(path)? {
            let is_blank = file != *path && file.metadata()?.len() == 0;
            ensure!(
                !is_blank,
                "{} is empty, perhaps because the command that wrote it failed; fetch it again",
                name_for(&file)
            );
            let mut reader = EventReader::new(&mut collector);
            read_file(&file, &mut reader)
                .with_context(|| format!("cannot read {}", name_for(&file)))?;
            let EventReader {
                read, skipped, cut, ..
            } = reader;
            (events, others) = (events + read, others + skipped);
            // An export to S3 has the control plane's other logs too.
            collector.log.skipped += if read > 0 { skipped } else { cut };
        }
        let cause = if others == 0 {
            "it is empty. Check that the cluster's audit log is on, and that the export's time \
             and filter are right"
        } else {
            "it has only other text. Export the streams kube-apiserver-audit-* with their messages, as `fieldguard scan --audit-query` shows"
        };
        ensure!(events > 0, "{} has no audit event: {cause}", name_for(path));
    }
    Ok(collector.log)
}

fn list_files(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        files.extend(entry.file_type().is_file().then(|| entry.into_path()));
    }
    Ok(files)
}

fn read_file(path: &Path, reader: &mut EventReader) -> anyhow::Result<()> {
    let file: Box<dyn Read> = if path == Path::new(STANDARD_INPUT) {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    read_bytes(file, reader)
}

/// The same for bytes in memory, of which it counts no event.
#[cfg(any(test, fuzzing))]
pub fn read_slice(bytes: &[u8], mut collector: Collector) -> anyhow::Result<AuditLog> {
    read_bytes(bytes, &mut EventReader::new(&mut collector))?;
    Ok(collector.log)
}

fn read_bytes(file: impl Read, reader: &mut EventReader) -> anyhow::Result<()> {
    let mut file = BufReader::with_capacity(BUFFER_BYTES, file);
    let is_compressed = file.fill_buf()?.starts_with(&GZIP_START);
    let bytes: Box<dyn Read> = if is_compressed {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let text = DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .utf8_passthru(true)
        .build(bytes);
    exports::read(text, reader)
}
