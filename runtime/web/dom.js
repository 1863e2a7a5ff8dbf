// Builds the document. Strings only ever become text nodes, so nothing from a program is read as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * Leaves the node alone if it has the text already, which keeps selections and screen readers steady.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * @param {string} text
 * @param {() => void} action
 * @param {string} [name] What the button is called, if its text is only a sign.
 */
export function button(text, action, name) {
  const element = make("button", name ? { type: "button", "aria-label": name, title: name } : { type: "button" }, text);
  element.addEventListener("click", action);
  return element;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
