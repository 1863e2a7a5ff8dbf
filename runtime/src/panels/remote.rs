//! Reaches a live simulation from other threads, and answers for it while a step keeps it busy.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use super::protocol::{Answer, PageId, Request, RequestKind};
use crate::brake::Brake;
use crate::{Program, Result};

/// After this long, a page is told to ask again for its frame, or that a command which cannot fail has been taken.
const PROMPTLY: Duration = Duration::from_millis(50);
/// And after this long, that any other has, so that it cannot keep a Pause waiting behind it.
const AT_LAST: Duration = Duration::from_secs(1);

pub(super) enum Message {
    Ask(PageId, Request, Sender<Answer>),
    Leave(PageId),
    Reload(Result<Program>),
    Stop,
}

/// Reaches a [`Live`](super::Live) from any thread.
#[derive(Clone)]
pub struct Remote {
    messages: Sender<Message>,
    brake: Brake,
}

/// One page's messages.
pub struct Conversation {
    remote: Remote,
    page: PageId,
    /// The last request for a frame, if it is still to be answered.
    pending: Option<(String, Receiver<Answer>)>,
}

impl Remote {
    pub(super) fn new(brake: Brake) -> (Self, Receiver<Message>) {
        let (messages, receiver) = channel();
        (Self { messages, brake }, receiver)
    }

    /// Begins to answer a page.
    pub fn converse(&self) -> Conversation {
        static PAGES: AtomicU64 = AtomicU64::new(0);
        Conversation { remote: self.clone(), page: PageId(PAGES.fetch_add(1, Ordering::Relaxed)), pending: None }
    }

    /// Carries on with an edited program, or shows why it was refused.
    pub fn reload(&self, compiled: Result<Program>) {
        let takes_over = compiled.is_ok();
        let _ = self.messages.send(Message::Reload(compiled));
        if takes_over {
            self.brake.stop();
        }
    }

    /// Ends [`Live::run`](super::Live::run) after the present batch of steps.
    pub fn stop(&self) {
        let _ = self.messages.send(Message::Stop);
        self.brake.stop();
    }

    /// The brake is applied after the message has gone, since the simulation releases it before it takes messages.
    fn send(&self, page: PageId, request: Request) -> Receiver<Answer> {
        let apply: fn(&Brake) = match request.kind {
            RequestKind::Pause { paused: true } => |brake| brake.hold(true),
            RequestKind::Pause { paused: false } | RequestKind::Step => |brake| brake.hold(false),
            RequestKind::Restart => Brake::stop,
            _ => |_| (),
        };
        let (sender, answer) = channel();
        let _ = self.messages.send(Message::Ask(page, request, sender));
        apply(&self.brake);
        answer
    }
}

impl Conversation {
    /// Answers one message, whatever it holds.
    pub fn ask(&mut self, message: &str) -> Answer {
        let request: Request = match serde_json::from_str(message) {
            Ok(request) => request,
            Err(error) => return Answer::error(format_args!("the message is malformed: {error}")),
        };
        let patience = match request.kind {
            RequestKind::Frame(_) => return self.frame(message, request),
            RequestKind::Pause { .. } | RequestKind::Step => PROMPTLY,
            RequestKind::Key { .. } | RequestKind::Point { .. } => PROMPTLY,
            RequestKind::Pace { .. } | RequestKind::Write(_) | RequestKind::Pin { .. } => AT_LAST,
            RequestKind::Describe | RequestKind::Restart => Duration::MAX,
        };
        // A frame from before a pause would show the run as going on.
        if let (Some((asked, _)), RequestKind::Pause { .. }) = (&mut self.pending, &request.kind) {
            asked.clear();
        }
        wait(&self.remote.send(self.page, request), patience).unwrap_or_else(|| Answer::json(()))
    }

    /// A page has one request for a frame under way at a time, so a slow step lets none pile up.
    fn frame(&mut self, message: &str, request: Request) -> Answer {
        let (asked, answer) =
            self.pending.take().unwrap_or_else(|| (message.to_owned(), self.remote.send(self.page, request)));
        match wait(&answer, PROMPTLY) {
            Some(answer) if asked == message => return answer,
            Some(_) => {}
            None => self.pending = Some((asked, answer)),
        }
        Answer::json(())
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let _ = self.remote.messages.send(Message::Leave(self.page));
    }
}

fn wait(answer: &Receiver<Answer>, patience: Duration) -> Option<Answer> {
    match answer.recv_timeout(patience) {
        Ok(answer) => Some(answer),
        Err(RecvTimeoutError::Disconnected) => Some(Answer::error("the simulation has ended")),
        Err(RecvTimeoutError::Timeout) => None,
    }
}
