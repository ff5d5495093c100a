/**
 * Finds the first visible element that a locator names.
 * @param {string} locator a CSS selector, "text=…" or "label=…"
 * @returns {HTMLElement}
 * @throws {Error} if there is none
 */
(locator) => {
  /** @param {HTMLElement} element */
  const words = (element) =>
    (element.getAttribute("aria-label") ?? (element.innerText || element.value || "")).replace(/\s+/g, " ").trim();

  /**
   * Exact matches come before those that only begin with the text.
   * @param {string} selector
   * @param {string} text
   */
  const named = (selector, text) => {
    const all = [...document.querySelectorAll(selector)];
    return [...all.filter((e) => words(e) === text), ...all.filter((e) => words(e).startsWith(text))];
  };

  const [, kind, text] = /^(text|label)=(.*)$/s.exec(locator) ?? [];
  let found;
  if (kind === "text") {
    found = named("button, a[href], summary, input[type=submit], label", text);
  } else if (kind === "label") {
    found = named("label, :is(input, select, textarea)[aria-label]", text).map((e) => e.control ?? e);
  } else {
    found = [...document.querySelectorAll(locator)];
  }
  const element = found.find((e) => e.checkVisibility({ visibilityProperty: true }));
  if (!element) throw new Error("nothing visible matches");
  return element;
}
