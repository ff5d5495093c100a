// Comforts on top of pages that work without them.
"use strict";

/**
 * Listens on the whole document, and so also to what htmx swaps in later.
 * @param {string} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: CustomEvent) => void} listener
 */
function on(type, selector, listener) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element) listener(element, event);
  });
}

// Live regions. They wait while someone works in them, and keep focus and scroll.

const focusable = "a[href], button, input, select, [tabindex]";

/** @param {HTMLElement} region */
function inUse(region) {
  const selection = getSelection();
  const typed = [...region.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);
  return typed || region.querySelector("input:focus, :active, :popover-open") !== null ||
    (!selection.isCollapsed && region.contains(selection.anchorNode));
}

/**
 * Notes the focus and scroll positions in a region.
 * @param {HTMLElement} region
 * @returns {() => void} puts them back, once the region has new content
 */
function remember(region) {
  const all = () => [...region.querySelectorAll(focusable)];
  const focused = region.querySelector(":focus");
  const alike = () => all().filter((e) => e.tagName === focused.tagName && e.getAttribute("href") === focused.getAttribute("href"));
  const place = focused ? alike().indexOf(focused) : -1;
  const scrolled = [...region.querySelectorAll(".scroll")].map((e) => e.scrollLeft);
  return () => {
    if (focused) alike()[place]?.focus({ preventScroll: true });
    region.querySelectorAll(".scroll").forEach((e, i) => (e.scrollLeft = scrolled[i] ?? 0));
  };
}

on("htmx:beforeRequest", "[data-live]", (region, event) => {
  if (document.hidden || inUse(region)) event.preventDefault();
});

on("htmx:beforeSwap", "[data-live]", (region, event) => {
  if (inUse(region)) event.detail.shouldSwap = false;
  if (event.detail.shouldSwap) region.addEventListener("htmx:afterSwap", remember(region), { once: true });
});

for (const failure of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
  on(failure, "body", () => (document.getElementById("stale").hidden = false));
}

on("htmx:afterRequest", "body", (_, event) => {
  if (event.detail.successful) document.getElementById("stale").hidden = true;
});

// htmx logs an aborted request as an error, though it only gave way to a newer one or to the next page.
on("htmx:beforeSend", "body", (_, event) => {
  const { xhr } = event.detail;
  const finish = xhr.onabort;
  xhr.onabort = () => {
    const log = console.error;
    console.error = () => {};
    try {
      finish();
    } finally {
      console.error = log;
    }
  };
});

// Forms.

on("click", "[data-fill]", (button) => {
  const input = document.getElementById(button.dataset.fill);
  input.value = button.value;
  input.dispatchEvent(new Event("input", { bubbles: true }));
});

on("input", "[aria-invalid]", (input) => {
  input.removeAttribute("aria-invalid");
  input.closest(".field").querySelector(".error")?.remove();
});

// A preview's button sends what was previewed, which must not pass for what has been typed since.
on("input", "#plan", () => {
  const button = document.querySelector("#preview form button");
  if (!button) return;
  button.disabled = true;
  button.classList.remove("primary");
  button.textContent = "The form has changed: preview it again";
});

on("click", "[data-copy]", async (button) => {
  const code = button.parentElement.querySelector("code");
  const label = button.querySelector("span");
  try {
    await navigator.clipboard.writeText(code.textContent);
    label.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages that are served over plain HTTP.
    getSelection().selectAllChildren(code);
    label.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (label.textContent = "Copy"), 1500);
});

on("click", "[data-print]", () => print());

// Time zones.

const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

for (const form of document.querySelectorAll("form[data-offset]")) {
  form.elements.timezone.value = browserZone;
  form.querySelector("[data-zone]").textContent = browserZone;
  form.hidden = Number(form.dataset.offset) === -60 * new Date().getTimezoneOffset();
}

document.getElementById("zones")?.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
