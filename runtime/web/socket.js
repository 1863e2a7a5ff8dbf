// The source of values for a live simulation: a WebSocket to `lusine run`, or the notebook that holds the page in a
// frame. Every message gets one answer, in order.

export class Disconnected extends Error {
  constructor() {
    super("The page goes on by itself when `lusine run` is started again on this port.");
  }
}

/** @returns {Promise<Source>} */
export async function openSocket() {
  const socket = new WebSocket(`ws://${location.host}/socket`);
  socket.binaryType = "arraybuffer";
  /** @type {{resolve: (data: any) => void, reject: (error: Error) => void}[]} */
  const waiting = [];
  const answer = () => new Promise((resolve, reject) => waiting.push({ resolve, reject }));
  socket.onopen = () => waiting.shift()?.resolve(null);
  socket.onmessage = (event) => waiting.shift()?.resolve(event.data);
  socket.onclose = () => {
    for (const { reject } of waiting.splice(0)) reject(new Disconnected());
  };
  await answer();

  return sourceOver((message) => {
    if (socket.readyState !== WebSocket.OPEN) throw new Disconnected();
    socket.send(message);
    return answer();
  });
}

/** @returns {Source} */
export function openParent() {
  /** @type {((data: string | ArrayBuffer) => void)[]} */
  const waiting = [];
  addEventListener("message", (event) => {
    if (event.source === parent) waiting.shift()?.(event.data);
  });
  return sourceOver((message) => {
    parent.postMessage(message, "*");
    return new Promise((resolve) => waiting.push(resolve));
  });
}

/**
 * @param {(message: string) => Promise<string | ArrayBuffer>} exchange
 * @returns {Source}
 */
function sourceOver(exchange) {
  /** @param {object} message */
  async function ask(message) {
    const data = await exchange(JSON.stringify(message));
    if (data instanceof ArrayBuffer) return decodeFrame(data);
    const reply = JSON.parse(data);
    if (reply?.error) throw new Error(reply.error);
    return reply;
  }

  return {
    describe: () => ask({ type: "describe" }),
    frame: (request) => ask({ type: "frame", ...request }),
    send: (edition, command) => ask({ ...command, edition }),
  };
}

/**
 * A frame is a list of parts, each its length in words and then its words: the status as padded JSON, the globals,
 * the history, and the result of each read.
 * @param {ArrayBuffer} data
 * @returns {Frame}
 */
function decodeFrame(data) {
  const words = new Uint32Array(data);
  const parts = [];
  for (let at = 0; at < words.length; at += 1 + words[at]) parts.push(words.subarray(at + 1, at + 1 + words[at]));
  const [status, globals, history, ...results] = parts;
  return { ...JSON.parse(new TextDecoder().decode(status)), globals, history, results };
}
