//! A program, as the engine's [`Adapter`].

use crate::calls::{DetectReply, Request};
use crate::driver::ExternalDriver;
use crate::marker::Marker;
use crate::program::Program;
use anyhow::Result;
use engine::{Adapter, Description, Drivers, Folder, Job};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

pub struct External {
    name: &'static str,
    extensions: &'static [&'static str],
    markers: Vec<Marker>,
    pub program: &'static Program,
    /// The search for suites may come to a folder more than once.
    detected: Mutex<HashMap<PathBuf, bool>>,
    /// Why a folder could not be asked about. It may hold tests, so the run is an error.
    pub detection_error: Mutex<Option<anyhow::Error>>,
}

impl External {
    /// Like a built-in adapter, it lives as long as this process.
    pub fn start(name: &str, label: String, command: Command) -> &'static Self {
        let program = &*Box::leak(Box::new(Program::start(label, command)));
        let leak = |text: &str| &*String::from(text).leak();
        let extensions = program.description.extensions.iter().map(|one| leak(one.trim_start_matches('.')));
        let marker = |glob: &String| {
            Marker::new(glob)
                .inspect_err(|error| program.close(&format!("has a bad marker {glob:?}: {error}")))
                .ok()
        };
        Box::leak(Box::new(Self {
            name: leak(name),
            extensions: extensions.collect::<Vec<_>>().leak(),
            markers: program.description.markers.iter().filter_map(marker).collect(),
            program,
            detected: Mutex::default(),
            detection_error: Mutex::default(),
        }))
    }

    fn ask_about(&self, folder: &Folder) -> Result<bool> {
        if !self.markers.iter().any(|marker| marker.is_in(folder)) {
            return self.program.fault().map_or(Ok(false), Err);
        }
        let mut detected = self.detected.lock().unwrap();
        if !detected.contains_key(&folder.path) {
            let DetectReply { found } = self.program.call(&Request::Detect { folder: &folder.path })?;
            detected.insert(folder.path.clone(), found);
        }
        Ok(detected[&folder.path])
    }
}

impl Adapter for External {
    fn describe(&self) -> Description {
        let file_namespaces = self.program.description.file_namespaces;
        Description {
            name: self.name,
            extensions: self.extensions,
            file_namespaces,
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        self.ask_about(folder).unwrap_or_else(|error| {
            self.detection_error.lock().unwrap().get_or_insert(error);
            false
        })
    }

    fn owns(&self, _: &Path, _: &Path) -> bool {
        self.program.description.recursive
    }

    fn open<'a>(&self, job: &'a Job<'a>) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(ExternalDriver::open(job, self.program)?)])
    }
}
