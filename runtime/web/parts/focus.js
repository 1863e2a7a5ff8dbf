// Keeps the reader's place when a save rebuilds the page: the scroll, the focus, and what was being typed.

const FOCUSABLE = "button, input, select, summary, [tabindex]";

/**
 * Puts a new page in `main`, and gives a widget that ends the work once the first frame has filled that page in.
 * @param {HTMLElement} main
 * @param {HTMLElement} page
 * @returns {Pick<Widget, "show">}
 */
export function replacePage(main, page) {
  const old = document.activeElement;
  const place = old ? namesakes(main, old).indexOf(old) : -1;
  // A table's rows may have moved, so what was typed there has lost its cell.
  const typed = old instanceof HTMLInputElement && "typed" in old.dataset && !old.closest("td") ? old : null;
  const { value = "", selectionStart = 0, selectionEnd = 0 } = typed ?? {};
  page.querySelector("details")?.toggleAttribute("open", main.querySelector("details")?.open ?? true);
  main.style.minHeight = `${main.offsetHeight}px`;
  main.replaceChildren(page);
  main.inert = false;

  let isFocused = place < 0;
  const refocus = () => {
    const twin = old && !isFocused && namesakes(main, old)[place];
    if (!(twin instanceof HTMLElement)) return;
    twin.focus({ preventScroll: true });
    isFocused = true;
    if (!typed || !(twin instanceof HTMLInputElement)) return;
    twin.value = value;
    twin.setSelectionRange(selectionStart, selectionEnd);
    twin.dispatchEvent(new Event("input"));
  };
  refocus();
  return {
    show() {
      refocus();
      isFocused = true;
      main.style.minHeight = "";
    },
  };
}

/**
 * The controls in `main` of the same kind and name as `element`.
 * @param {HTMLElement} main
 * @param {Element} element
 */
function namesakes(main, element) {
  const nameOf = (/** @type {Element} */ control) =>
    String([control.tagName, control.getAttribute("type"), control.ariaLabel ?? control.id]) +
    (control.matches("button:not([id])") ? control.textContent : "");
  return [...main.querySelectorAll(FOCUSABLE)].filter((control) => nameOf(control) === nameOf(element));
}
