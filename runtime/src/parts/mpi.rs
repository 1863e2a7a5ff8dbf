//! The machine's own MPI, loaded when it is first needed. Only bytes are sent, since MPI's sums have no fixed order.
//!
//! There are three binary interfaces: MPICH's, whose handles are `int`s, and Open MPI's and MPI 5's, whose handles are
//! pointers. Every handle is passed here as a pointer-sized integer, from which an `int` is read rightly in a register
//! or a stack slot. MPI ends the job itself on any error, so no result is looked at.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use libloading::Library;

type Handle = usize;

const OPEN_MPI: &str = "libmpi.so.40";
const OTHERS: [&str; 4] = ["libmpi.so.12", "libmpich.so.12", "libmpi_abi.so.1", OPEN_MPI];
/// Counts are `int`s, so longer messages go in pieces.
const MOST_WORDS: usize = 1 << 28;
/// More than any interface's `MPI_MAX_PROCESSOR_NAME` and `MPI_Status` take.
const NAME_WORDS: usize = 128;
const STATUS_WORDS: usize = 16;
/// A wait for orders sleeps once it has lasted this long.
const LONGEST_SPIN: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(200);

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[expect(non_snake_case, reason = "they have MPI's names")]
        struct Functions {
            $($name: unsafe extern "C" fn($($parameter),*) -> c_int,)*
        }

        impl Functions {
            fn of(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the standard's signatures, and the library is never unloaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    MPI_Init_thread(*mut c_void, *mut c_void, c_int, *mut c_int);
    MPI_Finalize();
    MPI_Abort(Handle, c_int);
    MPI_Comm_rank(Handle, *mut c_int);
    MPI_Comm_size(Handle, *mut c_int);
    MPI_Get_processor_name(*mut u32, *mut c_int);
    MPI_Isend(*const u32, c_int, Handle, c_int, c_int, Handle, *mut Handle);
    MPI_Irecv(*mut u32, c_int, Handle, c_int, c_int, Handle, *mut Handle);
    MPI_Ibcast(*mut u32, c_int, Handle, c_int, Handle, *mut Handle);
    MPI_Iallgather(*const u32, c_int, Handle, *mut u32, c_int, Handle, Handle, *mut Handle);
    MPI_Test(*mut Handle, *mut c_int, *mut u64);
}

pub(super) struct Mpi {
    /// The library's file.
    pub name: String,
    call: Functions,
    world: Handle,
    byte: Handle,
}

impl Mpi {
    /// Loads the library that `LUSINE_MPI` names, or else the first that is found, and starts it.
    pub fn start(by_open_mpi: bool) -> Result<Mpi, String> {
        let usual = if by_open_mpi { &[OPEN_MPI][..] } else { &OTHERS }.iter().map(|name| (*name).to_owned());
        let names = std::env::var("LUSINE_MPI").map_or_else(|_| usual.collect(), |name| vec![name]);
        let mut failures = Vec::new();
        let found = names.into_iter().find_map(|name| {
            let library = load(&name).map_err(|error| failures.push(error.to_string())).ok()?;
            Some((name, &*Box::leak(Box::new(library))))
        });
        let (name, library) = found.ok_or_else(|| {
            format!("no MPI library loads ({}); set LUSINE_MPI to that of the launcher", failures.join("; "))
        })?;
        let call = Functions::of(library).map_err(|error| format!("`{name}` is not MPI 3 or later: {error}"))?;
        let ([world, byte], funneled) = interface(library);
        // SAFETY: MPI takes null for the command's arguments.
        unsafe { (call.MPI_Init_thread)(null_mut(), null_mut(), funneled, &mut 0) };
        Ok(Mpi { name, call, world, byte })
    }

    pub fn rank_and_size(&self) -> (u32, u32) {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: each writes one `int`.
        unsafe { [(self.call.MPI_Comm_rank)(self.world, &mut rank), (self.call.MPI_Comm_size)(self.world, &mut size)] };
        (rank as u32, size as u32)
    }

    /// This machine's name, padded to one length.
    pub fn machine(&self) -> Vec<u32> {
        let mut name = vec![0; NAME_WORDS];
        // SAFETY: there is room for the longest name.
        unsafe { (self.call.MPI_Get_processor_name)(name.as_mut_ptr(), &mut 0) };
        name
    }

    /// The words of all `size` processes, which each have as many, one after another.
    pub fn all_gather(&self, own: &[u32], size: u32) -> Vec<u32> {
        let (mut all, mut request, length) = (vec![0; own.len() * size as usize], 0, bytes(own));
        let (from, to) = (own.as_ptr(), all.as_mut_ptr());
        // SAFETY: both lists are as long as is said, and outlive the request.
        unsafe { (self.call.MPI_Iallgather)(from, length, self.byte, to, length, self.byte, self.world, &mut request) };
        self.wait(request, false);
        all
    }

    /// Gives every process the first one's words.
    pub fn broadcast(&self, words: &mut [u32], may_be_long: bool) {
        for piece in words.chunks_mut(MOST_WORDS) {
            let mut request = 0;
            // SAFETY: the piece is as long as is said, and outlives the request.
            unsafe { (self.call.MPI_Ibcast)(piece.as_mut_ptr(), bytes(piece), self.byte, 0, self.world, &mut request) };
            self.wait(request, may_be_long);
        }
    }

    /// Sends to, and fills the lists from, the processes of these ranks. Messages between two arrive in order.
    pub fn trade(&self, sent: &[(u32, &[u32])], received: &mut [(u32, &mut [u32])]) {
        let (Mpi { call, byte, world, .. }, mut requests) = (self, Vec::new());
        for &mut (rank, ref mut words) in received {
            for piece in words.chunks_mut(MOST_WORDS) {
                let mut request = 0;
                // SAFETY: the piece is as long as is said, and outlives the request.
                unsafe {
                    (call.MPI_Irecv)(piece.as_mut_ptr(), bytes(piece), *byte, rank as c_int, 0, *world, &mut request)
                };
                requests.push(request);
            }
        }
        for &(rank, words) in sent {
            for piece in words.chunks(MOST_WORDS) {
                let mut request = 0;
                // SAFETY: as above.
                unsafe {
                    (call.MPI_Isend)(piece.as_ptr(), bytes(piece), *byte, rank as c_int, 0, *world, &mut request)
                };
                requests.push(request);
            }
        }
        requests.into_iter().for_each(|request| self.wait(request, false));
    }

    /// MPI's own waits spin, which starves the process that is waited for where two share a core.
    fn wait(&self, mut request: Handle, may_be_long: bool) {
        let (began, mut is_done) = (Instant::now(), 0);
        loop {
            // SAFETY: the request is live, and there is room for a status.
            unsafe { (self.call.MPI_Test)(&mut request, &mut is_done, [0; STATUS_WORDS].as_mut_ptr()) };
            match is_done {
                0 if may_be_long && began.elapsed() > LONGEST_SPIN => std::thread::sleep(NAP),
                0 => std::thread::yield_now(),
                _ => return,
            }
        }
    }

    pub fn finish(&self) {
        // SAFETY: no request is live.
        unsafe { (self.call.MPI_Finalize)() };
    }

    pub fn abort(&self, status: i32) {
        // SAFETY: it only ends the job.
        unsafe { (self.call.MPI_Abort)(self.world, status) };
    }
}

fn bytes(words: &[u32]) -> c_int {
    size_of_val(words).try_into().expect("a message is under 2 GiB")
}

/// Open MPI's plug-ins look for its symbols in the whole process.
#[cfg(unix)]
fn load(name: &str) -> Result<Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
    // SAFETY: the user has chosen this library, by name or by starting its launcher.
    unsafe { Library::open(Some(name), RTLD_NOW | RTLD_GLOBAL) }.map(Into::into)
}

#[cfg(not(unix))]
fn load(name: &str) -> Result<Library, libloading::Error> {
    // SAFETY: the user has chosen this library, by name or by starting its launcher.
    unsafe { Library::new(name) }
}

/// `MPI_COMM_WORLD` and `MPI_BYTE`, and `MPI_THREAD_FUNNELED`.
fn interface(library: &Library) -> ([Handle; 2], c_int) {
    let (mut major, mut minor) = (-1, -1);
    // SAFETY: this is the standard's signature, and it may be called before MPI starts.
    unsafe {
        let version = library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>(b"MPI_Abi_get_version");
        version.map(|version| version(&mut major, &mut minor)).ok()
    };
    // SAFETY: only the address is taken.
    let address = |name: &str| unsafe { library.get::<*const c_void>(name.as_bytes()) }.map(|symbol| symbol.addr());
    match (address("ompi_mpi_comm_world"), address("ompi_mpi_byte")) {
        // A library with an interface of its own may have that function, and answers -1.
        _ if major > 0 => ([0x101, 0x247], 1024),
        (Ok(world), Ok(byte)) => ([world, byte], 1),
        _ => ([0x4400_0000, 0x4c00_010d], 1),
    }
}
