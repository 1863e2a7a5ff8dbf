// Shows the page in a frame, and passes its messages to the kernel and back.

/**
 * @typedef {(content: {view: number, text?: string}, buffers: DataView[]) => void} Listener
 * @typedef {object} Model
 * @property {(name: string) => any} get
 * @property {(content: object) => void} send
 * @property {(event: string, listener: Listener) => void} on
 * @property {(event: string, listener: Listener) => void} off
 */

/** @param {{model: Model, el: HTMLElement}} widget */
function render({ model, el }) {
  const frame = document.createElement("iframe");
  frame.srcdoc = model.get("page");
  frame.allowFullscreen = true;
  frame.style.cssText = `width: 100%; height: ${model.get("height")}px; border: 0`;
  // Every view of the widget, in any window, hears the answers to all.
  const [view] = crypto.getRandomValues(new Uint32Array(1));

  /** @param {MessageEvent} event */
  const ask = ({ source, data }) => {
    if (source === frame.contentWindow) model.send({ view, message: data });
  };
  /** @type {Listener} */
  const answer = (content, [bytes]) => {
    if (content.view !== view) return;
    const data = content.text ?? bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength);
    frame.contentWindow?.postMessage(data, "*");
  };
  addEventListener("message", ask);
  model.on("msg:custom", answer);
  el.append(frame);
  return () => {
    removeEventListener("message", ask);
    model.off("msg:custom", answer);
    model.send({ view, message: null });
  };
}

export default { render };
