//! `lusine run` without `--steps`: steps a program, serves its page on loopback, and follows its source.

mod http;
mod socket;
mod watch;

use std::cell::RefCell;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::thread;

use lusine_runtime::internal::{Event, Live};

use crate::console;
use crate::failure::{Failure, Outcome, Status};
use crate::files::Outputs;
use crate::options::RunOptions;

/// Without `--port`, the first of these that is free. The same one each time lets an open page find the next run.
const USUAL_PORTS: std::ops::Range<u16> = 7878..7898;

#[derive(clap::Args)]
#[command(next_help_heading = "The live page")]
pub struct ServeOptions {
    /// The port to serve the page on; 0 takes any free one [default: the first free one from 7878]
    #[arg(long, conflicts_with = "extent")]
    port: Option<u16>,
    /// Does not open the page in a browser
    #[arg(long, conflicts_with = "extent")]
    no_open: bool,
}

impl ServeOptions {
    /// Runs until it is interrupted, or the device fails.
    pub fn serve(&self, file: &Path, options: &RunOptions, outputs: &Outputs) -> Outcome {
        let program = options.program(file)?;
        outputs.check(&program, &options.inputs)?;
        let listener = self.listen()?;
        let port = listener.local_addr().map_err(|error| cannot_listen(&error))?.port();
        let device = options.device.open()?;
        // Only the first simulation resumes: a restart runs `start`, and a reload carries the state over.
        let opening = RefCell::new(options.clone());
        let open = |program: &_, code: &_| {
            let simulation = opening.borrow().simulation(program, &device, code);
            opening.borrow_mut().inputs.resume = None;
            simulation
        };
        let watcher = watch::Watcher::new(file, options.clone(), &program);
        let (live, remote) = Live::new(program, options.code.options(), &open)?;

        if let Some(interrupt) = outputs.watch()? {
            let remote = remote.clone();
            interrupt.when_it_comes(move || remote.stop());
        }
        let server = http::Server::new(remote.clone());
        thread::spawn(move || server.accept(&listener));
        thread::spawn(move || watcher.watch(&remote));
        let address = format!("http://127.0.0.1:{port}/");
        console::print(&address)?;
        console::note(format_args!("{} is live at that address; saving it reloads, and Ctrl-C ends", file.display()));
        if !self.no_open {
            thread::spawn(move || open_browser(&address));
        }
        outputs.end(&mut live.run(&mut report)?)
    }

    fn listen(&self) -> Outcome<TcpListener> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let Some(port) = self.port else {
            return USUAL_PORTS
                .flat_map(bind)
                .next()
                .map_or_else(|| bind(0), Ok)
                .map_err(|error| cannot_listen(&error));
        };
        bind(port).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => {
                Failure::new(Status::Usage, format!("port {port} is taken; choose another, or leave `--port` out"))
            }
            _ => cannot_listen(&error),
        })
    }
}

fn cannot_listen(error: &std::io::Error) -> Failure {
    Failure::new(Status::Usage, format!("cannot listen on loopback: {error}"))
}

fn report(event: Event) {
    match event {
        Event::CheckFailed(name, step) => console::error(format_args!("the check `{name}` failed at step {step}")),
        Event::Error(error) => drop(Failure::from(error).report()),
        Event::Reloaded([]) => console::note("reloaded"),
        Event::Reloaded(dropped) => {
            console::note(format_args!("reloaded, without the state of `{}`", dropped.join("`, `")))
        }
    }
}

fn open_browser(address: &str) {
    if open::that(address).is_err() {
        console::note("no browser could be opened; open the address yourself");
    }
}
