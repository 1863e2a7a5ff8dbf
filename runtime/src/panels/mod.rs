//! The page of a program: its description, a simulation that pages watch and steer, and a page that runs by itself.
//!
//! This knows nothing of sockets. The page's own files are in `web/`.

mod built;
mod carry;
mod description;
mod edit;
mod layers;
mod layout;
mod live;
mod observe;
mod pace;
mod page;
mod pins;
mod problem;
mod protocol;
mod reads;
mod reduce;
mod remote;
mod results;
mod running;
mod staging;
mod steering;

pub use built::build;
pub(crate) use carry::{Carried, take_over};
pub use live::{Embedded, Event, Live};
pub use page::live_page;
pub use protocol::Answer;
pub use remote::{Conversation, Remote};
