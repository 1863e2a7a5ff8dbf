//! `lusine run` as a server: its guards, its frames on every back end, and what a reload keeps.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::{Message, WebSocket};

use crate::support::{command, folder_with, gpu, lusine};

const COUNTER: &str = "integer count; bool flag; void main() { count++; }";
const NAN: u32 = 0x7fc0_0000;

struct Served {
    child: Child,
    host: String,
    folder: tempfile::TempDir,
}

impl Served {
    fn new(source: &str, backend: &str) -> Self {
        let folder = folder_with(&[("a.lus", source)]);
        let mut run = command(folder.path());
        run.args(["run", "a.lus", "--no-open", "--port", "0", "--backend", backend]);
        let mut child = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut address = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut address).unwrap();
        let host = address.trim().trim_start_matches("http://").trim_end_matches('/').to_owned();
        let mut served = Self { child, host, folder };
        if !served.host.starts_with("127.0.0.1:") {
            panic!("{}", std::io::read_to_string(served.child.stderr.take().unwrap()).unwrap());
        }
        served
    }

    /// The status with which the server answers these bytes.
    fn status(&self, request: &str) -> String {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into_owned()
    }

    fn viewer(&self) -> Viewer {
        let stream = TcpStream::connect(&self.host).unwrap();
        Viewer { socket: tungstenite::client(format!("ws://{}/socket", self.host), stream).unwrap().0, edition: 0 }
    }

    /// Saves the program, and waits until it has taken over.
    fn save(&self, viewer: &mut Viewer, source: &str) {
        std::fs::write(self.folder.path().join("a.lus"), source).unwrap();
        viewer.edition += 1;
        wait_until(|| viewer.ask(json!({ "type": "describe" }))["edition"] == viewer.edition);
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

struct Viewer {
    socket: WebSocket<TcpStream>,
    edition: u32,
}

struct Frame {
    status: Value,
    globals: Vec<u32>,
    history: Vec<u32>,
    results: Vec<Vec<u32>>,
}

impl Viewer {
    fn exchange(&mut self, message: Message) -> Message {
        self.socket.send(message).unwrap();
        self.socket.read().unwrap()
    }

    fn ask(&mut self, mut message: Value) -> Value {
        message["edition"] = self.edition.into();
        serde_json::from_str(self.exchange(Message::text(message.to_string())).to_text().unwrap()).unwrap()
    }

    fn frame(&mut self, reads: Value) -> Frame {
        let request = frame_request(self.edition, reads).to_string();
        let bytes = loop {
            match self.exchange(Message::text(&request)) {
                Message::Binary(bytes) => break bytes,
                other => assert_eq!(other.to_text().unwrap(), "null"),
            }
        };
        let mut words = bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap()));
        let mut parts = std::iter::from_fn(|| {
            let length = words.next()?;
            Some(words.by_ref().take(length as usize).collect::<Vec<_>>())
        });
        let status: Vec<u8> = parts.next().unwrap().into_iter().flat_map(u32::to_le_bytes).collect();
        let (globals, history) = (parts.next().unwrap(), parts.next().unwrap());
        Frame { status: serde_json::from_slice(&status).unwrap(), globals, history, results: parts.collect() }
    }

    fn steps(&mut self) -> u64 {
        self.frame(json!([])).status["steps"].as_u64().unwrap()
    }

    /// Restarts, takes this many steps, and stays paused.
    fn run_afresh(&mut self, steps: u64) {
        self.ask(json!({ "type": "pause", "paused": true }));
        self.ask(json!({ "type": "restart" }));
        (0..steps).for_each(|_| drop(self.ask(json!({ "type": "step" }))));
        wait_until(|| self.steps() == steps);
    }
}

fn frame_request(edition: u32, reads: Value) -> Value {
    json!({ "type": "frame", "edition": edition, "run": 0, "steps": 0, "texts": 0, "reads": reads })
}

fn column(table: u32, through: &[u32], offset: u32) -> Value {
    json!({ "table": table, "through": through, "offset": offset })
}

fn rows(column: Value, first: u32, stride: u32, count: u32) -> Value {
    json!({ "kind": "rows", "column": column, "first": first, "stride": stride, "count": count })
}

fn cells(offset: u32, origin: [u32; 3], stride: u32, size: [u32; 2]) -> Value {
    let column = column(0, &[], offset);
    json!({ "kind": "cells", "column": column, "float": offset == 0, "origin": origin, "stride": stride, "size": size })
}

fn write(table: Option<u32>, row: u32, offset: u32, words: Value) -> Value {
    json!({ "type": "write", "table": table, "row": row, "offset": offset, "words": words })
}

fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "the server never got there");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn backends() -> impl Iterator<Item = &'static str> {
    ["reference", "cpu"].into_iter().chain(gpu().map(|_| "gpu"))
}

#[test]
fn only_its_own_page_is_answered() {
    let served = Served::new(COUNTER, "reference");
    let host = &served.host;
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
    let cases = [
        ("/", format!("Host: {host}"), "200"),
        ("/?steps=3", "Host: LOCALHOST:9000".to_owned(), "200"),
        ("/socket", format!("Host: {host}\r\nOrigin: http://{host}\r\n{upgrade}"), "101"),
        ("/", "Host: other.example".to_owned(), "403"),
        ("/", "Host: localhost.other.example:80".to_owned(), "403"),
        ("/", "Accept: */*".to_owned(), "403"),
        ("/socket", format!("Host: other.example\r\nOrigin: http://other.example\r\n{upgrade}"), "403"),
        ("/socket", format!("Host: {host}\r\nOrigin: http://other.example\r\n{upgrade}"), "403"),
        ("/socket", format!("Host: {host}\r\nOrigin: http://127.0.0.1:1\r\n{upgrade}"), "403"),
        ("/socket", format!("Host: {host}\r\nOrigin: null\r\n{upgrade}"), "403"),
        ("/a.lus", format!("Host: {host}"), "404"),
        ("/", format!("Host: {host}\r\nCookie: {}", "a".repeat(40_000)), "431"),
        ("/", "no header".to_owned(), "400"),
    ];
    for (path, headers, status) in cases {
        assert_eq!(served.status(&format!("GET {path} HTTP/1.1\r\n{headers}\r\n\r\n")), status, "{path} {headers:.80}");
    }
}

#[test]
fn a_taken_port_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let ran = lusine(folder_with(&[("a.lus", COUNTER)]).path(), &["run", "a.lus", "--no-open", "--port", &port]);
    assert_eq!(ran.status, 2);
    assert!(ran.err.contains(&format!("port {port} is taken")), "{ran:?}");
}

#[test]
fn malformed_messages_are_refused_and_the_run_goes_on() {
    let source = "enum tone { low, high };
        struct item { integer name; tone tone; relation<items> next; };
        lattice<item, 2> grid(size = 4);
        table<item> items(key = name) = { { name = 7 } };
        bool flag;
        void main() {}";
    let served = Served::new(source, "reference");
    let mut viewer = served.viewer();
    let nested = "[".repeat(100_000);
    for message in ["", "{", "null", "{}", r#"{"type":"frame"}"#, &nested].map(Message::text) {
        assert!(viewer.exchange(message).to_text().unwrap().contains("malformed"));
    }
    assert!(viewer.exchange(Message::binary(vec![1, 2, 3])).to_text().unwrap().contains("must be JSON"));

    let reads = [
        rows(column(2, &[], 0), 0, 1, 1),
        rows(column(1, &[], 3), 0, 1, 1),
        rows(column(1, &[0], 0), 0, 1, 1),
        rows(column(1, &[2; 5], 0), 0, 1, 1),
        rows(column(1, &[], 0), 0, 0, 1),
        rows(column(1, &[], 0), u32::MAX, u32::MAX, 2),
        rows(column(1, &[], 0), 0, 1, u32::MAX),
        cells(0, [4, 0, 0], 1, [1, 1]),
        cells(0, [0, 0, 1], 1, [1, 1]),
        cells(0, [0, 0, 0], 2, [3, 1]),
        cells(0, [0, 0, 0], 1, [u32::MAX, u32::MAX]),
        json!({ "kind": "histogram", "column": column(1, &[], 0), "float": false, "low": 0, "high": 1, "bins": 0 }),
    ];
    let commands = [
        json!({ "type": "pace", "pace": 0 }),
        write(None, 0, 0, json!([2])),
        write(None, 0, 0, json!(["text"])),
        write(None, 0, u32::MAX, json!([1])),
        write(Some(2), 0, 0, json!([0])),
        write(Some(1), 1, 1, json!([0])),
        write(Some(1), 0, 0, json!([8])),
        write(Some(1), 0, 1, json!([2])),
        write(Some(1), 0, 1, json!([1, 1])),
    ];
    viewer.run_afresh(0);
    for message in reads.map(|read| frame_request(0, json!([read]))).into_iter().chain(commands) {
        assert!(viewer.ask(message.clone())["error"].is_string(), "{message}");
    }
    let row: Vec<_> = (0..3).map(|offset| rows(column(1, &[], offset), 0, 1, 1)).collect();
    assert_eq!(viewer.frame(row.into()).results.concat(), [7, 0, u32::MAX]);

    let Message::Close(Some(close)) = viewer.exchange(Message::text(" ".repeat((1 << 20) + 1))) else { panic!() };
    assert_eq!(close.code, CloseCode::Size);
    served.viewer().run_afresh(2);
}

#[test]
fn a_viewer_that_never_reads_holds_nothing_up() {
    let served = Served::new("struct c { float x; }; lattice<c, 2> cells(size = 1024); void main() {}", "cpu");
    let (mut stuck, mut viewer) = (served.viewer(), served.viewer());
    viewer.run_afresh(0);
    let request = frame_request(0, json!([cells(0, [0; 3], 1, [1024, 1024])])).to_string();
    (0..20).for_each(|_| stuck.socket.send(Message::text(&request)).unwrap());
    viewer.ask(json!({ "type": "pause", "paused": false }));
    wait_until(|| viewer.steps() > 10);
}

#[test]
fn every_back_end_reduces_alike() {
    let source = "struct cell { float value; integer number; };
        lattice<cell, 3> cells(size = { 5, 3, 2 });
        struct item { integer number; relation<cells> cell; };
        table<item> items(rows = 70000, capacity = 70010);
        void start() {
          for (c in cells) { c.number = index(c); c.value = index(c) == 29 ? nan : float(index(c)); }
          for (i in items) { i.number = index(i); i.cell = row(cells, index(i)); }
        }
        void main() {}";
    let histogram = |column, float, [low, high]: [f32; 2], bins: u32| json!({ "kind": "histogram", "column": column, "float": float, "low": low, "high": high, "bins": bins });
    let reads = json!([
        cells(0, [0, 0, 1], 2, [3, 2]),
        cells(1, [1, 0, 0], 2, [2, 2]),
        rows(column(1, &[1], 1), 28, 1, 3),
        rows(column(1, &[], 0), 69_999, 1, 2),
        rows(column(1, &[], 0), 0, 7000, 10),
        histogram(column(1, &[1], 0), true, [4.0, 20.0], 2),
        histogram(column(1, &[], 0), false, [-0.5, 65_535.5], 4096),
    ]);
    let ordered = |value: f32| value.to_bits() | 1 << 31;
    let mut samples = Vec::new();
    for backend in backends() {
        let results = Served::new(source, backend).viewer().frame(reads.clone()).results;
        let means: Vec<_> = results[0].iter().map(|&word| f32::from_bits(word).to_string()).collect();
        assert_eq!(means, ["18", "20", "21.5", "25.5", "27.5", "NaN"], "{backend}");
        assert_eq!(results[1..4], [vec![1, 3, 11, 13], vec![28, 29, NAN], vec![69_999, NAN]], "{backend}");
        assert!(results[4].iter().zip(0..).all(|(row, run)| row / 7000 == run), "{backend}");
        assert_eq!(results[5], [!ordered(0.0), ordered(28.0), 4, 8, 1, 8, 9], "{backend}");
        assert_eq!(results[6][..5], [!ordered(0.0), ordered(69_999.0), 0, 70_000 - 65_536, 0], "{backend}");
        assert_eq!(results[6][5..], [16; 4096], "{backend}");
        samples.push(results[4].clone());
    }
    assert!(samples.iter().all(|sample| *sample == samples[0]));
}

#[test]
fn every_back_end_slices_and_watches_alike() {
    let source = "struct cell { float value; };
        lattice<cell, 3> cells(size = { 3, 2, 2 });
        struct item { relation<cells> cell; };
        table<item> items(rows = 3);
        void start() { cells.value = float(index(cells)); items.cell = row(cells, 11 * index(items)); }
        void main() {}
        float halved(float x) { while (x > 3) x = x / 2; return x; }
        float near() { return float(count(c in cells) within(vector(c.value), vector(0.0), halved(max(cells.value)))); }
        output table<lusine.widget> panels = {
          lusine.histogram { quantity = items.cell.value / max(cells.value) * near() / 3 },
          lusine.field { quantity = count(items) by items.cell },
          lusine.value { quantity = sum(items.cell.value) },
          lusine.series { quantity = float(lusine.step) + max(cells.value) },
          lusine.pace { rate = 1 kHz },
        };";
    let slice = |axis, size| json!({ "kind": "cells", "column": column(0, &[], 0), "float": true, "origin": [0, 0, 1], "stride": 1, "size": size, "axis": axis });
    let voxels =
        json!({ "kind": "voxels", "column": column(0, &[], 0), "float": true, "stride": 2, "low": 1, "high": 1.5 });
    let reads = json!([
        slice(0, [2, 2]),
        slice(1, [3, 2]),
        voxels,
        rows(column(1, &[], 1), 0, 1, 3),
        rows(column(0, &[], 1), 10, 1, 2)
    ]);
    let floats = |values: &[f32]| Vec::from_iter(values.iter().map(|value| value.to_bits()));
    for backend in backends() {
        let served = Served::new(source, backend);
        let mut viewer = served.viewer();
        wait_until(|| viewer.steps() > 3);
        let Frame { status, globals, history, results } = viewer.frame(reads.clone());
        assert_eq!(results[0], floats(&[1.0, 4.0, 7.0, 10.0]), "{backend}");
        assert_eq!(results[1], floats(&[3.0, 4.0, 5.0, 9.0, 10.0, 11.0]), "{backend}");
        // The halves -2 and 2.
        assert_eq!(results[2], [0x4000_c000], "{backend}");
        // The last item names no cell, which spoils its own value and the sum, and stops nothing.
        assert_eq!(results[3..], [vec![0, 1f32.to_bits(), NAN], vec![0, 1]], "{backend}");
        assert!(f32::from_bits(globals[0]).is_nan() && status["stopped"].is_null(), "{backend}");
        let last = status["steps"].as_u64().unwrap() as f32 - 1.0;
        assert_eq!(history[history.len() - 2..], floats(&[last + 10.0, last + 11.0]), "{backend}");
    }
}

#[test]
fn a_series_longer_than_the_devices_history_misses_no_step() {
    let source = format!(
        "{COUNTER} output table<lusine.widget> panels = {{ lusine.series {{ quantity = count, steps = 5000 }} }};"
    );
    for backend in backends() {
        let served = Served::new(&source, backend);
        let mut viewer = served.viewer();
        viewer.ask(json!({ "type": "pace", "pace": null }));
        wait_until(|| viewer.steps() > 20_000);
        let Frame { globals, history, .. } = viewer.frame(json!([]));
        assert!(history.into_iter().eq(globals[0] - 4999..=globals[0]), "{backend}");
    }
}

#[test]
fn a_reload_keeps_the_state_whose_declarations_are_unchanged() {
    let before = r#"struct { integer kept; integer redefined = 1; float<m> retyped; text word; } law;
        struct item { integer age; relation<items> first; };
        table<item> items(capacity = 8);
        table<item> resized(rows = 2);
        void main() {
          law.kept++; law.redefined++; law.retyped += 1 m; law.word = "said";
          insert(items, { first = row(items, 0) });
          items.age += 1; resized.age += 1;
        }"#;
    let after = r#"struct { text added = "new"; integer kept; integer redefined = 50; float<s> retyped; text word; } law;
        struct item { integer added = 9; integer age; relation<items> first; };
        table<item> items(capacity = 8);
        table<item> resized(rows = 3);
        relation<items> last;
        void start() { for (i in rows(6)) insert(items, {}); last = row(items, 5); }
        void main() { law.kept += 100; }"#;
    for backend in backends() {
        let served = Served::new(before, backend);
        let mut viewer = served.viewer();
        viewer.run_afresh(3);
        served.save(&mut viewer, after);
        viewer.ask(json!({ "type": "step" }));
        wait_until(|| viewer.steps() == 4);
        let columns = [(0, 0), (0, 1), (0, 2), (1, 1)].map(|(table, offset)| rows(column(table, &[], offset), 0, 1, 3));
        let Frame { status, globals, results, .. } = viewer.frame(json!(columns));
        let text = |word: u32| status["texts"][word as usize].as_str().unwrap();
        assert_eq!((text(globals[0]), text(globals[4])), ("new", "said"), "{backend}");
        assert_eq!((&globals[1..4], globals[5]), (&[103, 50, 0][..], u32::MAX), "{backend}");
        assert_eq!(status["rows"], json!([3, 3]), "{backend}");
        assert_eq!(results, [[9, 9, 9], [3, 2, 1], [u32::MAX, 0, 0], [0, 0, 0]], "{backend}");
    }
}

#[test]
fn a_program_without_widgets_shows_its_outputs_checks_and_settings() {
    let source = "output float<J> energy; integer unseen; struct { bool fine = true; } checks;
        host struct { float rate; } settings;
        struct cell { vector<float, 4> colour; };
        lattice<cell, 2> lamps;
        void main() {}";
    let description = Served::new(source, "reference").viewer().ask(json!({ "type": "describe" }));
    let summary = |panel: &Value| {
        json!([panel["title"], panel["widgets"][0]["kind"], panel["widgets"][0]["label"], panel["widgets"][1]])
    };
    assert_eq!(
        Value::from_iter(description["panels"].as_array().unwrap().iter().map(summary)),
        json!([
            ["outputs", "value", "energy", null],
            ["checks", "value", "fine", null],
            ["settings", "entry", "rate", null]
        ])
    );
    assert_eq!(description["lamps"][0]["strip"], true);
}

#[test]
fn a_build_writes_its_files_and_removes_only_its_own_old_shaders() {
    let old_plan = r#"{"shaders":[{"file":"old.wgsl"},{"file":"../outside.wgsl"}]}"#;
    let kept = ["outside.wgsl", "site/mine.wgsl"];
    let source = format!("// </script><!--\n{COUNTER}");
    let files =
        [("a.lus", &*source), ("site/plan.json", old_plan), ("site/old.wgsl", ""), (kept[0], ""), (kept[1], "")];
    let folder = folder_with(&files);
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name));
    assert_eq!(lusine(folder.path(), &["build", "a.lus", "-o", "site"]).status, 0);

    let plan: Value = serde_json::from_str(&read("site/plan.json").unwrap()).unwrap();
    let shader = read(&format!("site/{}", plan["shaders"][0]["file"].as_str().unwrap())).unwrap();
    assert!(shader.contains("@compute"));
    let page = read("site/index.html").unwrap();
    assert_eq!(page.matches("</script>").count(), page.matches("<script").count());
    assert!(read("site/old.wgsl").is_err() && kept.iter().all(|name| read(name).is_ok()));

    assert_eq!(lusine(folder.path(), &["build", "a.lus"]).status, 0);
    assert!(read("build/a/index.html").is_ok());
}

#[test]
fn a_page_is_answered_during_a_step_that_never_ends_and_can_restart() {
    let source = crate::long_runs::ENDLESS.replace("host bool", "bool");
    for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
        let served = Served::new(&source, backend);
        let mut viewer = served.viewer();
        assert_eq!(viewer.ask(write(None, 0, 0, json!([1]))), Value::Null);
        let asked = frame_request(0, json!([])).to_string();
        wait_until(|| (0..10).all(|_| viewer.exchange(Message::text(&asked)).is_text()));
        assert_eq!(viewer.ask(json!({ "type": "pause", "paused": true })), Value::Null);
        assert_eq!(viewer.ask(json!({ "type": "restart" })), Value::Null);
        let frame = viewer.frame(json!([]));
        assert_eq!([&frame.status["paused"], &frame.status["stopped"]], [&json!(true), &Value::Null]);
        assert_eq!((frame.status["run"].as_u64(), frame.globals), (Some(2), vec![0, 0]));
    }
}

#[test]
fn a_pointers_later_fields_change_no_digest_and_need_not_be_set() {
    let digest = |ty: &str| {
        let source = format!(
            "struct pointer {{ vector<float<m>, 2> position; bool down; bool pressed; }};
            struct hand {{ {ty} tip; integer after = 7; }};
            host {ty} mouse;
            table<hand> hands(rows = 2);
            void main() {{ hands.tip = mouse; }}"
        );
        let set = "mouse={position = {1, 2}, down = true, pressed = true}";
        let ran = lusine(
            folder_with(&[("a.lus", &source)]).path(),
            &["run", "a.lus", "--steps", "1", "--digest", "--set", set],
        );
        assert_eq!(ran.status, 0, "{ran:?}");
        ran.out
    };
    assert_eq!(digest("lusine.pointer"), digest("pointer"));
}
