//! What a snapshot's files held at one moment. A decision maps that to what they should hold.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::SystemTime;

use super::header::SnapFile;
use super::{APPROVED, GONE, PENDING, Snapshot};
use crate::Error;
use crate::files::{self, LfsPointer};

/// The length of each file, and when it was written.
pub(crate) type Stamps = Vec<Option<(u64, SystemTime)>>;
/// `None` if there is no such file.
type File = Option<Vec<u8>>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Contents {
    pending_png: File,
    pending_header: File,
    gone: File,
    approved_png: File,
    approved_header: File,
    /// Why what is pending may not be accepted, if the files themselves do not show that.
    objection: Option<&'static str>,
}

impl Snapshot {
    /// In the order of [`Contents`]' fields.
    fn paths(&self) -> [PathBuf; 5] {
        [
            self.pending_png(),
            self.header(PENDING),
            self.header(GONE),
            self.approved_png(),
            self.header(APPROVED),
        ]
    }

    /// Changes when a file is written, and is cheaper than reading them.
    pub(crate) fn stamps(&self) -> Stamps {
        let stamp = |path| std::fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?))).ok();
        self.paths().map(stamp).into()
    }
}

impl Contents {
    pub fn of(snapshot: &Snapshot) -> Result<Self, Error> {
        let [pending_png, pending_header, gone, approved_png, approved_header] =
            snapshot.paths().map(|path| match std::fs::read(&path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
                read => read.map(Some).map_err(|cause| Error::in_input(&path, cause)),
            });
        Ok(Self {
            approved_png: approved_png?,
            approved_header: approved_header?,
            pending_png: pending_png?,
            pending_header: pending_header?,
            gone: gone?,
            objection: None,
        })
    }

    /// Adds a pending picture that is not on disk. An approved picture keeps its header, which may have more than `header`.
    pub fn with_pending(self, png: Vec<u8>, header: Vec<u8>, objection: Option<&'static str>) -> Self {
        let is_of_a_png = |own: &Vec<u8>| {
            SnapFile::parse(own)
                .is_some_and(|file| !file.is_text() && file.field("extension") == Some(b"png"))
        };
        let pending_header = self.approved_header.clone().filter(is_of_a_png).or(Some(header));
        Self { pending_png: Some(png), pending_header, objection, ..self }
    }

    pub fn objection(&self) -> Option<&'static str> {
        self.objection
    }

    fn files(&self) -> [&File; 5] {
        [&self.pending_png, &self.pending_header, &self.gone, &self.approved_png, &self.approved_header]
    }

    pub fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }

    pub fn approved_png(&self) -> Option<&[u8]> {
        self.approved_png.as_deref()
    }

    /// `None` if the scene no longer draws it, or a text is pending in its place.
    pub fn pending_png(&self) -> Option<&[u8]> {
        self.pending_png.as_deref().filter(|_| self.gone.is_none() && self.pending_text().is_none())
    }

    /// `None` unless a text is approved. A file whose header is damaged, as by a merge, is given whole.
    pub fn approved_text(&self) -> Option<&[u8]> {
        let bytes = self.approved_header.as_deref()?;
        match SnapFile::parse(bytes) {
            Some(file) => file.is_text().then_some(file.body),
            None => self.approved_png.is_none().then_some(bytes),
        }
    }

    /// `None` unless a text is pending.
    pub fn pending_text(&self) -> Option<&[u8]> {
        let file = SnapFile::parse(self.pending_header.as_deref()?)?;
        (self.gone.is_none() && file.is_text()).then_some(file.body)
    }

    pub fn accepted(&self) -> Result<Self, Error> {
        let refuse = |cause: String| Err(Error::Input(cause));
        if self.gone.is_some() {
            return Ok(Self::default());
        }
        if let Err(cause) = self.approved_png().map_or(Ok(()), LfsPointer::refuse) {
            return refuse(format!("the approved picture cannot be compared: {cause}"));
        }
        if let Some(objection) = self.objection {
            return refuse(objection.into());
        }
        let Some(header) = self.pending_header.as_deref() else { return refuse("nothing is pending".into()) };
        let Some(file) = SnapFile::parse(header) else { return refuse("its new header is damaged".into()) };
        let approved_png = match self.pending_png().map(files::check_snapshot) {
            None if file.is_text() => None,
            None => return refuse("no picture is pending".into()),
            Some(Err(cause)) => return refuse(format!("the new picture cannot be read: {cause}")),
            Some(Ok(())) => self.pending_png.clone(),
        };
        Ok(Self { approved_png, approved_header: Some(file.without_line_number()), ..Self::default() })
    }

    pub fn rejected(&self) -> Self {
        Self { pending_png: None, pending_header: None, gone: None, objection: None, ..self.clone() }
    }

    /// These contents with a decision taken back, unless a later one has overtaken it.
    /// A picture that a later check has left stays pending.
    pub fn undone(&self, before: &Self, after: &Self) -> Option<Self> {
        let approved = |contents: &Self| (contents.approved_png.clone(), contents.approved_header.clone());
        if self == after {
            return Some(before.clone());
        }
        let (approved_png, approved_header) = approved(before);
        let gone = self.gone.clone().filter(|_| approved_png.is_some());
        (approved(self) == approved(after) && approved(before) != approved(after)).then(|| Self {
            approved_png,
            approved_header,
            gone,
            ..self.clone()
        })
    }

    /// Makes the files, which hold `self`, hold `new`.
    ///
    /// All writes come before any removal, and a pending picture is put back before the approved one is overwritten. So a
    /// kill or a full disk never loses the newer picture, and a header never lacks its picture.
    pub fn replace(&self, snapshot: &Snapshot, new: &Self) -> Result<(), Error> {
        let pairs = snapshot.paths().into_iter().zip(self.files().into_iter().zip(new.files()));
        let changes =
            Vec::from_iter(pairs.filter(|(_, (old, new))| old != new).map(|(path, (_, new))| (path, new)));
        for (path, new) in &changes {
            if let Some(bytes) = &new {
                files::write(path, bytes)?;
            }
        }
        changes.iter().rev().filter(|(_, new)| new.is_none()).try_for_each(|(path, _)| files::remove(path))
    }
}
