//! `ffmpeg` between two pipes.
//!
//! It never sees a path, so no name can become an argument. A thread blocks on each pipe, and the sink waits only for
//! their reports, with a timeout. So an encoder that hangs, or leaves a child holding a pipe, cannot hang the sink.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::time::Duration;

use viewproof_core::Size;
use viewproof_core::output::Picture;

use super::fragments::{PartialFile, read_box};
use super::spawn;
use crate::Error;

const PROGRAM: &str = "ffmpeg";
const MAX_COMPLAINTS: usize = 3;

enum EncoderReport {
    /// Whether it took the picture.
    Fed(bool),
    /// Whole boxes, and whether they end in a frame.
    Encoded(Vec<u8>, bool),
    Complained(String),
}

pub(super) struct VideoEncoder {
    child: Child,
    /// `None` once it has finished or failed.
    pictures: Option<Sender<Arc<Picture>>>,
    reports: Receiver<EncoderReport>,
    timeout: Duration,
    file: PartialFile,
    fed_frames: u64,
    complaints: Vec<String>,
}

fn command(size: Size, fps: f64) -> Command {
    // 4:2:0 plays everywhere, but needs even sides.
    let format = if (size.width() | size.height()).is_multiple_of(2) { "yuv420p" } else { "yuv444p" };
    let convert = "scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd";
    let tag = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1:range=tv";
    // With no B-frames the frames are stored in order, so any first part of the file is a whole video.
    let arguments = format!(
        "-v error -f rawvideo -pix_fmt rgba -video_size {size} -framerate {fps} -i pipe:0 -vf {convert},format={format},{tag} \
         -c:v libx264 -preset veryfast -crf 16 -bf 0 -movflags empty_moov+default_base_moof+frag_every_frame -f mp4 pipe:1"
    );
    let mut command = Command::new(PROGRAM);
    command.args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own it does not hear Ctrl-C, and so ends only after the frames that it has been given.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200);
    command
}

/// Returns the way to send pictures. The reports end when that is dropped and the program has closed its pipes.
fn attend(child: &mut Child, report: &SyncSender<EncoderReport>) -> Result<Sender<Arc<Picture>>, Error> {
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut stdin, mut stdout), stderr) = pipes.expect("all three are piped");
    let (pictures, to_feed) = channel::<Arc<Picture>>();
    let [fed, encoded, complained] = [(); 3].map(|()| report.clone());
    spawn(move || {
        to_feed.iter().try_for_each(|picture| {
            fed.send(EncoderReport::Fed(stdin.write_all(picture.pixels().as_flattened()).is_ok()))
        })
    })?;
    spawn(move || {
        BufReader::new(stderr)
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| complained.send(EncoderReport::Complained(line)))
    })?;
    spawn(move || {
        let mut bytes = Vec::new();
        while let Some(kind) = read_box(&mut stdout, &mut bytes) {
            // A fragment's header is saved only with its data.
            if &kind != b"moof"
                && encoded.send(EncoderReport::Encoded(std::mem::take(&mut bytes), &kind == b"mdat")).is_err()
            {
                return;
            }
        }
    })?;
    Ok(pictures)
}

impl VideoEncoder {
    pub fn start(path: &Path, size: Size, fps: f64, timeout: Duration) -> Result<Self, Error> {
        let missing = |cause| {
            Error::Machine(format!("could not start {PROGRAM}, which video needs on the PATH: {cause}"))
        };
        let mut child = command(size, fps).spawn().map_err(missing)?;
        let (report, reports) = sync_channel(16);
        let pictures = Some(attend(&mut child, &report)?);
        let file = PartialFile::create(path)?;
        Ok(Self { child, pictures, reports, timeout, file, fed_frames: 0, complaints: Vec::new() })
    }

    pub fn feed(&mut self, picture: &Arc<Picture>) -> Result<(), Error> {
        self.fed_frames += 1;
        if let Some(pictures) = &self.pictures {
            drop(pictures.send(picture.clone()));
        }
        // If it has closed its input, what it saved and said is still to be heard.
        if self.listen().inspect_err(|_| self.pictures = None)? { Ok(()) } else { self.finish() }
    }

    /// After an error has been returned, this does nothing.
    pub fn finish(&mut self) -> Result<(), Error> {
        if self.pictures.take().is_none() {
            return Ok(());
        }
        self.listen()?;
        if self.file.frames == self.fed_frames {
            return Ok(());
        }
        let said =
            if self.complaints.is_empty() { "it gave no reason".into() } else { self.complaints.join(" ") };
        Err(Error::Machine(format!("{PROGRAM} stopped early: {said}")))
    }

    /// Returns how many frames the file has.
    pub fn keep(&self) -> Result<u64, Error> {
        self.file.keep()
    }

    /// Saves what comes, until a picture has been taken or refused, or the pipes have closed.
    fn listen(&mut self) -> Result<bool, Error> {
        loop {
            match self.reports.recv_timeout(self.timeout) {
                Ok(EncoderReport::Fed(is_taken)) => return Ok(is_taken),
                Ok(EncoderReport::Encoded(bytes, is_a_frame)) => self.file.append(&bytes, is_a_frame)?,
                Ok(EncoderReport::Complained(line)) => {
                    if self.complaints.len() < MAX_COMPLAINTS {
                        self.complaints.push(line);
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(false),
                Err(RecvTimeoutError::Timeout) => {
                    return Err(Error::Machine(format!(
                        "{PROGRAM} did nothing for {:?}, and was stopped",
                        self.timeout
                    )));
                }
            }
        }
    }
}

impl Drop for VideoEncoder {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}
