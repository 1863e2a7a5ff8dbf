//! The page as one HTML file.
//!
//! Browsers load no modules from `file://`, so an import map holds each module as a `data:` address. Relative imports
//! do not resolve from those, so they are rewritten to the names in the map.

/// Embeds files of `web/`, each with its path there.
macro_rules! embedded {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../../web/", $path)))),*] };
}

const MODULES: &[(&str, &str)] = embedded![
    "dom.js",
    "draw/axes.js",
    "draw/colours.js",
    "draw/picture.js",
    "draw/range.js",
    "draw/surface.js",
    "layers/arrows.js",
    "layers/cells.js",
    "layers/field.js",
    "layers/layer.js",
    "layers/marks.js",
    "layers/mesh.js",
    "layers/plot.js",
    "layers/rows.js",
    "layers/surface.js",
    "layers/volume.js",
    "main.js",
    "page.js",
    "parts/focus.js",
    "parts/guard.js",
    "parts/lamps.js",
    "parts/listing.js",
    "parts/status.js",
    "parts/toolbar.js",
    "player/device.js",
    "player/digest.js",
    "player/forecast.js",
    "player/observer.js",
    "player/pace.js",
    "player/player.js",
    "player/queue.js",
    "player/source.js",
    "player/steering.js",
    "player/timing.js",
    "render/gl.js",
    "render/order.js",
    "render/renderer.js",
    "render/shading.js",
    "scene/bounds.js",
    "scene/camera.js",
    "scene/colouring.js",
    "scene/gestures.js",
    "scene/guides.js",
    "scene/pointing.js",
    "scene/scene.js",
    "scene/tools.js",
    "session.js",
    "socket.js",
    "values/format.js",
    "values/history.js",
    "values/names.js",
    "values/parse.js",
    "values/typed.js",
    "values/units.js",
    "values/words.js",
    "widgets/controls.js",
    "widgets/editor.js",
    "widgets/histogram.js",
    "widgets/keys.js",
    "widgets/rows.js",
    "widgets/series.js",
    "widgets/value.js",
];
const STYLES: &[(&str, &str)] = embedded!["page.css", "panels.css",];
pub(super) const REDUCE: &str = include_str!("../../web/reduce.wgsl");
const TEMPLATE: &str = include_str!("../../web/index.html");

/// The page that takes its values from the server that sent it.
pub fn live_page() -> String {
    page(None)
}

/// With `built`, the page runs that program by itself.
pub(super) fn page(built: Option<&serde_json::Value>) -> String {
    let address = |path, text| format!("data:text/javascript;charset=utf-8,{}", escape(&name_imports(path, text)));
    let imports = MODULES.iter().map(|&(path, text)| (format!("lusine/{path}"), address(path, text).into()));
    let map = serde_json::json!({ "imports": serde_json::Map::from_iter(imports) });
    let mut head: Vec<_> = STYLES.iter().map(|(_, text)| format!("<style>\n{text}</style>")).collect();
    head.push(script(r#"type="importmap""#, &map));
    head.extend(built.map(|built| script(r#"type="application/json" id="built""#, built)));
    head.push(r#"<script type="module">import "lusine/main.js";</script>"#.to_owned());
    TEMPLATE.replacen("<!-- embedded -->", &head.join("\n"), 1)
}

/// JSON holds `<` only inside strings, where it can be escaped, so nothing in it can end the element.
fn script(attributes: &str, json: &serde_json::Value) -> String {
    format!("<script {attributes}>{}</script>", json.to_string().replace('<', "\\u003c"))
}

/// Modules lie at most one folder deep.
fn name_imports(path: &str, text: &str) -> String {
    let folder = path.rfind('/').map_or("", |slash| &path[..=slash]);
    text.replace(r#"from "../"#, r#"from "lusine/"#).replace(r#"from "./"#, &format!(r#"from "lusine/{folder}"#))
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('#', "%23").replace('?', "%3F").replace('\n', "%0A")
}
